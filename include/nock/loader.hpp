#pragma once

#include <functional>
#include <map>

#include "nock/reader.hpp"

namespace nock {

namespace detail {
struct LoaderState;
}

/// What becomes of a last batch that is short of `rows`.
enum class Remainder {
  keep,
  drop,
  pad,  ///< With the source's first rows again.
};

struct LoadOptions {
  /// Of each batch. No value: as the source has them, or 65,536 with `shuffle` or a `remainder`.
  std::optional<std::int64_t> rows = {};
  /// No value: all of them.
  std::optional<std::vector<std::string>> columns = {};
  /// How many batches may wait on the device.
  int prefetch = 2;
  /// A cap on those batches, the latest one handed out, those released but not yet reusable, and
  /// the staging ring. One batch may always load, and a larger one is `OutOfMemory`.
  std::optional<std::int64_t> max_bytes = {};
  Remainder remainder = Remainder::keep;
  /// Shuffles the rows within each window. The order depends on the seed, the pass and the source.
  bool shuffle = false;
  /// Its rows, rounded down to whole batches. No value: about 256 MiB, and at most 2^22 rows.
  std::optional<std::int64_t> window = {};
  std::uint64_t seed = 0;
  /// Columns of strings, integers or dictionaries of them, to be encoded by these values. Any other
  /// value gets the next code, whose dictionary entry is null.
  std::map<std::string, Column> categories = {};
  /// Other loaders have other parts of the data, so `Column::codes` needs `categories`.
  bool is_shard = false;
};

/// Reads batches ahead of their consumer: one thread reads and cuts them, and another copies them
/// to the device. A dictionary column gets int32 codes, which keep their meaning through all of a
/// loader's passes. Any thread may use it.
class NOCK_API Loader {
 public:
  /// Runs its argument on another thread.
  using Executor = std::function<void(std::function<void()>)>;

  /// Without a device, batches stay on the CPU.
  explicit Loader(const Destination& destination, const LoadOptions& options = {});

  /// Starts pass number `epoch` over a source on the CPU, and takes ownership of that, even on
  /// failure. A source's error comes after the rows before it. Destroying the reader stops the
  /// pass, and waits for a call to the source that is under way, unless `reading` runs those.
  [[nodiscard]] Reader<Batch> read(ArrowArrayStream* source, std::uint64_t epoch = 0,
                                   const Executor& reading = {}) const;

 private:
  std::shared_ptr<const detail::LoaderState> state_;
};

}  // namespace nock
