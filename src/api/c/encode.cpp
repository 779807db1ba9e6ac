/// The C functions that turn values into codes.
#include "compute/encode.hpp"

#include "api/c/boundary.hpp"

using namespace nock;
using namespace nock::c;

nock_status nock_encoder_vocabulary(const nock_data* values, const nock_data* ids, int32_t* unknown,
                                    nock_encoder** out) {
  return guarded([&] {
    nock_encoder*& result = required(out, "out");
    const Column& known = as<Column>(&required(values, "values"));
    const Vocabulary vocabulary = ids ? Vocabulary{known, as<Column>(ids)} : Vocabulary{known};
    result = new nock_encoder{vocabulary};
    if (unknown) *unknown = vocabulary.unknown();
  });
}

nock_status nock_encoder_hash(int64_t buckets, uint32_t seed, nock_encoder** out) {
  return guarded([&] {
    nock_encoder*& result = required(out, "out");
    const Hash hash{buckets, seed};
    // This refuses a wrong number of buckets now, rather than at the first use.
    static_cast<void>(detail::code_source(hash));
    result = new nock_encoder{hash};
  });
}

void nock_encoder_release(nock_encoder* encoder) { delete encoder; }

nock_status nock_encode(const nock_data* column, const nock_encoder* encoder,
                        const nock_options* options, nock_data** out) {
  return guarded([&] {
    nock_data*& result = required(out, "out");
    result = new nock_data{
        as<Column>(column).encode(required(encoder, "encoder").value, Request{options}.stream)};
  });
}
