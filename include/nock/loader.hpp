/// `Loader` prefetches a stream of batches to a device, and encodes and shuffles them there.
#pragma once

#include <functional>
#include <map>

#include "nock/reader.hpp"

namespace nock {

namespace detail {
class LoaderState;
}

/// What to do with a last batch that has fewer than `rows` rows.
enum class Remainder {
  keep,
  drop,
  pad,  ///< The batch is filled up with the source's first rows.
};

/// What a loader reads, and how it cuts, shuffles and encodes the rows.
struct LoadOptions {
  /// The number of rows in each batch. By default the source's own batches are kept. With
  /// `shuffle`, `cache` or a `remainder`, the default is 65,536.
  std::optional<std::int64_t> rows = {};
  /// The columns to load, by default all of them.
  std::optional<std::vector<std::string>> columns = {};
  /// How many batches may wait on the device. A shuffle or a cache makes many batches at once.
  int prefetch = 2;
  /// A cap on the loader's memory. It counts the waiting batches, the latest one handed out,
  /// released batches that are not yet reusable, the windows or the cache, and the staging ring.
  ///
  /// If the cap has no room for the windows, the host shuffles them. The loader can always load one
  /// batch at a time. If a single batch is above the cap, the reader throws `OutOfMemory`.
  std::optional<std::int64_t> max_bytes = {};
  Remainder remainder = Remainder::keep;
  /// Shuffles the rows within each window, which is a run of rows from the source. The order
  /// depends on the seed, the number of the pass and the source.
  bool shuffle = false;
  /// Rows in the shuffle window, rounded down to whole batches. The default is about 256 MiB, and
  /// at most 2^22 rows.
  std::optional<std::int64_t> window = {};
  std::uint64_t seed = 0;
  /// Dictionary-encodes each named column with these values, as a `Vocabulary` would. Any other
  /// value gets the next code, whose dictionary entry is null. A column of lists gets plain codes.
  std::map<std::string, Column> categories = {};
  /// True if other loaders read other parts of the data, or read them before a checkpoint. Their
  /// codes could differ from this loader's, so `Column::codes` then needs `categories`.
  bool is_shard = false;
  /// Each named column becomes plain codes, as from `Column::encode`.
  std::map<std::string, Encoder> encoders = {};
  /// Keeps all rows on the device. The first pass reads its whole source before it gives a batch,
  /// and later passes ignore theirs. A shuffle then mixes all of the rows.
  bool cache = false;
  /// This stream waits for each batch as the batch is handed out. It must outlive the loader.
  StreamRef stream = {};
  /// `Release::stream` is your promise that only `stream` uses the batches.
  Release release = Release::context;
};

/// Options for one pass, for a caller who orders the source's chunks to fit the shuffle's windows.
struct PassOptions {
  /// Overrides `LoadOptions::window`.
  std::optional<std::int64_t> window = {};
  /// To resume a pass, leave this many windows out at the start of the source. The loader shuffles
  /// the remaining windows just as the whole pass would have. A cache ignores this.
  std::uint64_t first_window = 0;
  /// Copies even a chunk that is on the device and could be a batch as it is. Use this if the
  /// source allocates its chunks, since `max_bytes` counts only the loader's own memory.
  bool always_copy = false;
};

/// Reads batches ahead of their consumer, on threads of its own. A dictionary gets int32 codes,
/// which keep their meaning through all of a loader's passes. Any thread may use a loader.
class NOCK_API Loader {
 public:
  /// Runs its argument on another thread.
  using Executor = std::function<void(std::function<void()>)>;
  /// Returns the next chunk, which may be on any device, or nothing at the end.
  using Source = std::function<std::optional<Batch>()>;

  /// Makes a loader, which reads nothing yet. Without a device, batches stay on the CPU. Throws
  /// `InvalidArgument` for a size that is out of range, or for a column that has both categories
  /// and an encoder.
  explicit Loader(const Destination& destination, const LoadOptions& options = {});

  /// Starts pass number `epoch` over `source`, a stream on the CPU. It takes ownership of `source`,
  /// even on failure. The reader may outlive the loader. Throws `InvalidArray` for a malformed
  /// stream, and `InvalidArgument` if an option names a column that the source lacks.
  ///
  /// If the source fails, the reader first gives the rows before the failure, and then throws
  /// `ProducerError`. Destroying the reader stops the pass, and waits for any call to the source
  /// that is under way. If `reading` is given, it runs those calls, and the destructor does not
  /// wait.
  [[nodiscard]] Reader<Batch> read(ArrowArrayStream* source, std::uint64_t epoch = 0,
                                   const Executor& reading = {}) const;
  /// Does the same for batches on any device. Those on the loader's device never leave it.
  [[nodiscard]] Reader<Batch> read(Reader<Batch> source, std::uint64_t epoch = 0,
                                   const Executor& reading = {}) const;
  /// Does the same for the chunks that `source` returns, and takes ownership of `schema`. Each
  /// chunk must have the schema's formats, except that a dictionary's codes may be of any integer
  /// type.
  [[nodiscard]] Reader<Batch> read(ArrowSchema* schema, Source source, std::uint64_t epoch = 0,
                                   const Executor& reading = {},
                                   const PassOptions& pass = {}) const;

 private:
  friend detail::Access;
  std::shared_ptr<const detail::LoaderState> state_;
};

namespace detail {
/// Returns a bitmap of the rows that are left of a shuffled window, once `taken` of its `rows` have
/// been handed out. It is for the Python package, which shares those out among other ranks.
NOCK_API std::vector<std::uint8_t> rows_left(std::uint64_t seed, std::uint64_t epoch,
                                             std::uint64_t window, std::int64_t rows,
                                             std::int64_t taken);
/// Returns how long the loader's passes have been busy in each stage. It is for `nock load`.
NOCK_API std::map<std::string, double> stage_seconds(const Loader& loader);
}  // namespace detail

}  // namespace nock
