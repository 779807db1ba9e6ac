#include "load/pipeline.hpp"

#include <thread>

#include "load/stages.hpp"

namespace nock::detail {
namespace {

std::uint64_t window_key(std::uint64_t seed, std::uint64_t epoch, std::uint64_t window) noexcept {
  return mix_bits(mix_bits(seed) + epoch) + window;
}

class Pass final : public ChunkSource {
 public:
  Pass(const std::shared_ptr<const LoaderState>& state,
       const std::shared_ptr<const Columns>& columns, std::uint64_t key)
      : ChunkSource(columns->batch_type, state->spec.location.device.type()),
        running_(new Running{std::make_shared<Stages>(state, columns, key)}) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  ~Pass() override {
    // A forked child has none of the threads, and the lock may be held for good.
    if (generation_ != fork_generation()) {
      std::ignore = running_.release();
      return;
    }
    running_->stages->stop();
    for (std::thread& thread : running_->threads) thread.join();
  }

  /// Without a rebatcher, the pass reads the cache.
  void start(std::shared_ptr<Rebatcher> rebatcher, const Loader::Executor& reading) {
    const auto& stages = running_->stages;
    running_->threads.reserve(3);
    start_thread("nock-feed", [stages] { stages->feed(); });
    if (!rebatcher) return stages->skip_reading();
    if (stages->uploads_windows()) start_thread("nock-upload", [stages] { stages->upload(); });
    std::function<void()> read = [stages, rebatcher = std::move(rebatcher)]() mutable {
      // The source is released here, however long the function object itself lives.
      if (const auto own = std::exchange(rebatcher, nullptr)) stages->read(*own);
    };
    if (reading) return reading(std::move(read));
    start_thread("nock-read", std::move(read));
  }

  void await_next() override {
    if (generation_ != fork_generation()) throw_forked("a loader's pass");
    running_->stages->await_batch();
  }

 private:
  struct Running {
    std::shared_ptr<Stages> stages;
    std::vector<std::thread> threads = {};
  };

  void start_thread(const char* name, std::function<void()> work) {
    running_->threads.emplace_back([name, work = std::move(work)] {
      static_cast<void>(pthread_setname_np(pthread_self(), name));
      work();
    });
  }

  std::optional<ArrayResult> produce() override { return running_->stages->take(); }

  std::unique_ptr<Running> running_;
  std::uint32_t generation_ = fork_generation();
};

}  // namespace

ChunkSourcePtr start_pass(const std::shared_ptr<const LoaderState>& state, ChunkSourcePtr source,
                          std::uint64_t epoch, const Loader::Executor& reading,
                          const PassOptions& chosen) {
  state->spec.location.backend->probe();
  const auto cache = state->cache();
  const auto columns = cache ? cache->columns : state->columns_of(*source->field());
  LoadOptions options = state->options;
  if (chosen.window) options.window = chosen.window;
  const std::uint64_t key =
      window_key(options.seed, epoch, options.cache ? 0 : chosen.first_window);
  auto pass = std::make_unique<Pass>(state, columns, key);
  pass->start(
      cache ? nullptr
            : std::make_shared<Rebatcher>(std::move(source), options, columns, chosen.always_copy),
      reading);
  return pass;
}

std::vector<std::uint8_t> rows_left(std::uint64_t seed, std::uint64_t epoch, std::uint64_t window,
                                    int64_t rows, int64_t taken) {
  const Permutation order{rows, window_key(seed, epoch, window)};
  std::vector<std::uint8_t> bitmap(ceil_div(rows, 8));
  for (int64_t position = taken; position < rows; ++position) {
    const int64_t row = order(position);
    bitmap[row / 8] |= 1U << (row % 8);
  }
  return bitmap;
}

}  // namespace nock::detail
