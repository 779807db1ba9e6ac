/// The public `Loader`, which starts a pass for each `read`.
#include "nock/loader.hpp"

#include "device/access.hpp"
#include "load/pipeline.hpp"

namespace nock {
namespace {

class CalledSource final : public detail::ChunkSource {
 public:
  CalledSource(detail::FieldPtr field, Loader::Source source)
      : ChunkSource(std::move(field), ARROW_DEVICE_CPU), source_(std::move(source)) {}

 private:
  std::optional<detail::ArrayResult> produce() override {
    const std::optional<Batch> chunk = source_();
    if (!chunk) return std::nullopt;
    return detail::ArrayResult{detail::Access::impl(*chunk)};
  }

  Loader::Source source_;
};

}  // namespace

Loader::Loader(const Destination& destination, const LoadOptions& options)
    : state_(std::make_shared<const detail::LoaderState>(destination, options)) {}

Reader<Batch> Loader::read(ArrowArrayStream* source, std::uint64_t epoch,
                           const Executor& reading) const {
  return read(Reader<Batch>{detail::import_stream(detail::Owned{source}, detail::Root::batch)},
              epoch, reading);
}

Reader<Batch> Loader::read(Reader<Batch> source, std::uint64_t epoch,
                           const Executor& reading) const {
  static_cast<void>(source.source());
  return Reader<Batch>{detail::start_pass(state_, std::move(source.source_), epoch, reading)};
}

Reader<Batch> Loader::read(ArrowSchema* schema, Source source, std::uint64_t epoch,
                           const Executor& reading, const PassOptions& pass) const {
  detail::FieldPtr field = detail::import_schema(*detail::Owned{schema}.get(), detail::Root::batch);
  if (!source) throw InvalidArgument{"the loader's source is an empty function"};
  if (pass.window.value_or(1) < 1) throw InvalidArgument{"the shuffle's window must be at least 1"};
  return Reader<Batch>{detail::start_pass(
      state_, std::make_unique<CalledSource>(std::move(field), std::move(source)), epoch, reading,
      pass)};
}

std::map<std::string, double> detail::stage_seconds(const Loader& loader) {
  const StageClocks& clocks = Access::state(loader)->clocks;
  return {{"decode", clocks.decode.seconds()},
          {"copy", clocks.copy.seconds()},
          {"gather", clocks.gather.seconds()}};
}

}  // namespace nock
