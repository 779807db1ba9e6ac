/// The public `Loader`, which starts a pass for each `read`.
#include "nock/loader.hpp"

#include "load/pipeline.hpp"

namespace nock {

Loader::Loader(const Destination& destination, const LoadOptions& options)
    : state_(std::make_shared<const detail::LoaderState>(destination, options)) {}

Reader<Batch> Loader::read(ArrowArrayStream* source, std::uint64_t epoch,
                           const Executor& reading) const {
  return Reader<Batch>{detail::start_pass(
      *state_, detail::import_stream(detail::Owned{source}, detail::Root::batch), epoch, reading)};
}

}  // namespace nock
