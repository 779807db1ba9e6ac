/// `Loader` prefetches a stream of batches to a device, and encodes and shuffles them there.
#pragma once

#include <functional>
#include <map>

#include "nock/reader.hpp"

namespace nock {

namespace detail {
class LoaderState;
}

/// What becomes of a last batch that is short of `rows`.
enum class Remainder {
  keep,
  drop,
  pad,  ///< The batch is filled up with the source's first rows.
};

struct LoadOptions {
  /// Rows in each batch. By default batches are as the source has them, or have 65,536 rows with
  /// `shuffle`, `cache` or a `remainder`.
  std::optional<std::int64_t> rows = {};
  /// The columns to load, by default all of them.
  std::optional<std::vector<std::string>> columns = {};
  /// How many batches may wait on the device. A shuffle or a cache makes many batches at once.
  int prefetch = 2;
  /// A cap on the memory of the waiting batches, the latest one handed out, those released but not
  /// yet reusable, the windows or the cache, and the staging ring. If the cap has no room for the
  /// windows, the host shuffles them. One batch may always load, unless it is above the cap itself,
  /// which is `OutOfMemory`.
  std::optional<std::int64_t> max_bytes = {};
  Remainder remainder = Remainder::keep;
  /// Shuffles the rows within each window. The order depends on the seed, the pass and the source.
  bool shuffle = false;
  /// Rows in the shuffle window, rounded down to whole batches. The default is about 256 MiB, and
  /// at most 2^22 rows.
  std::optional<std::int64_t> window = {};
  std::uint64_t seed = 0;
  /// The values by which to dictionary-encode each named column, as a `Vocabulary` would. Any other
  /// value gets the next code, whose dictionary entry is null. A column of lists gets plain codes.
  std::map<std::string, Column> categories = {};
  /// True if other loaders read other parts of the data, or have read them before a checkpoint.
  /// `Column::codes` then needs `categories`.
  bool is_shard = false;
  /// Each named column becomes plain codes, as from `Column::encode`.
  std::map<std::string, Encoder> encoders = {};
  /// Keeps all rows on the device. The first pass reads its whole source before it gives a batch,
  /// and later passes ignore theirs. A shuffle then mixes all of the rows.
  bool cache = false;
  /// This stream waits for each batch as the batch is handed out. It must outlive the loader.
  StreamRef stream = {};
  /// `Release::stream` promises that the batches are used on `stream` alone.
  Release release = Release::context;
};

/// The choices of a caller who arranges one pass's chunks to suit its windows.
struct PassOptions {
  /// Overrides `LoadOptions::window`.
  std::optional<std::int64_t> window = {};
  /// The source leaves out this many windows at its start. The pass shuffles the others as a whole
  /// pass would, which is how to resume one. A cache ignores this.
  std::uint64_t first_window = 0;
};

/// Reads batches ahead of their consumer, on threads of its own. A dictionary gets int32 codes,
/// which keep their meaning through all of a loader's passes. Any thread may use a loader.
class NOCK_API Loader {
 public:
  /// Runs its argument on another thread.
  using Executor = std::function<void(std::function<void()>)>;
  /// Returns the next chunk, which may be on any device, or nothing at the end.
  using Source = std::function<std::optional<Batch>()>;

  /// Without a device, batches stay on the CPU.
  explicit Loader(const Destination& destination, const LoadOptions& options = {});

  /// Starts pass number `epoch` over `source`, which is on the CPU, and takes ownership of it, even
  /// on failure. An error of the source comes after the rows before it. Destroying the reader stops
  /// the pass. It also waits for a call to the source that is under way, unless `reading` runs
  /// those calls.
  [[nodiscard]] Reader<Batch> read(ArrowArrayStream* source, std::uint64_t epoch = 0,
                                   const Executor& reading = {}) const;
  /// Does the same for batches on any device. Those on the loader's device never leave it.
  [[nodiscard]] Reader<Batch> read(Reader<Batch> source, std::uint64_t epoch = 0,
                                   const Executor& reading = {}) const;
  /// Does the same for the chunks that `source` returns, and takes ownership of `schema`. A chunk
  /// must have its formats, except that the codes of a dictionary may be of any integer type.
  [[nodiscard]] Reader<Batch> read(ArrowSchema* schema, Source source, std::uint64_t epoch = 0,
                                   const Executor& reading = {},
                                   const PassOptions& pass = {}) const;

 private:
  std::shared_ptr<const detail::LoaderState> state_;
};

namespace detail {
/// Returns a bitmap of the rows that are left of a shuffled window, once `taken` of its `rows` have
/// been handed out. It is for the Python package, which shares those out among other ranks.
NOCK_API std::vector<std::uint8_t> rows_left(std::uint64_t seed, std::uint64_t epoch,
                                             std::uint64_t window, std::int64_t rows,
                                             std::int64_t taken);
}  // namespace detail

}  // namespace nock
