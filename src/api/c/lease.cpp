/// The C functions for leases.
#include "api/c/boundary.hpp"

using namespace nock;
using namespace nock::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct nock_lease {
  Lease value;
  /// The leased batch. It may have been released, so this pointer is only compared.
  const nock_data* batch;
};

namespace {

nock_status writable(nock_lease* lease, int64_t column, Lease::Part part, void** address,
                     int64_t* bytes) {
  return guarded([&] {
    void*& result = required(address, "address");
    const Lease::Writable memory = required(lease, "lease").value.writable(column, part);
    result = memory.data;
    if (bytes) *bytes = memory.bytes;
  });
}

}  // namespace

nock_status nock_lease_open(nock_data* batch, const nock_options* options, nock_receipt* receipt,
                            nock_lease** out) {
  return guarded([&] {
    nock_lease*& result = required(out, "out");
    const SizedOutput output{receipt};
    const Request request{options};
    // The handle is allocated before its initialiser runs, so nothing fails once the data has
    // moved.
    result = new nock_lease{as<Batch>(batch).lease(request.stream, request.options.copy), batch};
    output.write(receipt_of(result->value.receipt()));
  });
}

nock_status nock_lease_values(nock_lease* lease, int64_t column, void** address, int64_t* bytes) {
  return writable(lease, column, Lease::Part::values, address, bytes);
}

nock_status nock_lease_validity(nock_lease* lease, int64_t column, void** address, int64_t* bytes) {
  return writable(lease, column, Lease::Part::validity, address, bytes);
}

nock_status nock_lease_close(nock_lease* lease, nock_data* batch) {
  return guarded([&] {
    Batch& result = as<Batch>(batch);
    if (required(lease, "lease").batch != batch)
      throw InvalidArgument{"the lease is on another batch"};
    result = lease->value.close();
    delete lease;
  });
}

void nock_lease_discard(nock_lease* lease) { delete lease; }
