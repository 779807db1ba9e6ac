/// The C functions that share a batch between processes.
#include "api/c/boundary.hpp"

using namespace nock;
using namespace nock::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct nock_share {
  Share value;
};

nock_status nock_share_create(const nock_data* batch, const nock_options* options,
                              nock_receipt* receipt, nock_share** out) {
  return guarded([&] {
    nock_share*& result = required(out, "out");
    const SizedOutput output{receipt};
    const Request request{options};
    result = new nock_share{
        Share{as<Batch>(batch), request.destination, request.stream, request.options.copy}};
    output.write(receipt_of(result->value.batch().receipt()));
  });
}

nock_status nock_share_descriptor(const nock_share* share, const void** bytes, size_t* size) {
  return guarded([&] {
    const auto descriptor = required(share, "share").value.descriptor();
    size_t& length = required(size, "size");
    required(bytes, "bytes") = descriptor.data();
    length = descriptor.size();
  });
}

void nock_share_release(nock_share* share) { delete share; }

nock_status nock_open_shared(const void* descriptor, size_t size, double seconds, nock_data** out) {
  return guarded([&] {
    nock_data*& result = required(out, "out");
    const std::byte& first = required(static_cast<const std::byte*>(descriptor), "descriptor");
    result = new nock_data{open_shared({&first, size}, patience_of(seconds))};
  });
}
