/// These options say what a call may do, and what the consumer of its result can take.
#pragma once

#include <string>
#include <vector>

#include "nock/arrow_abi.h"

namespace nock {

/// Whether a call may copy the data.
enum class Copy {
  when_needed,
  never,  ///< A call that needs a copy throws `CopyRequired`.
  always,
};

/// Which work must finish before nock reuses memory that was exported and then released.
enum class Release {
  context,  ///< All work on the device, which is safe whatever stream a consumer used.
  /// Only the work on the call's stream. The caller promises that consumers use no other. A
  /// producer's release callback may then run on one of nock's threads.
  stream,
};

/// How much of an array to check. A failed check throws `InvalidArray`.
enum class Validate {
  structure,  ///< Checks the structs without reading a buffer, as every import does.
  full,       ///< Also checks the buffers' contents, on their device. The host waits for that.
};

/// The layouts that a consumer can read. nock converts any other layout to the nearest of these.
struct Layouts {
  bool views = true;  ///< String views and binary views.
  bool large_strings = true;
  bool list_views = true;
  bool large_lists = true;
  bool unsigned_codes = true;
  /// Set by `cudf()`, for the rules that go beyond the five layouts above.
  bool for_cudf = false;

  /// Returns what cuDF's device import needs. Fixed-size lists become lists, no array has an
  /// offset, null lists are empty, a null struct's fields are null, and no dictionary has a null
  /// value. Only the columns that break a rule are copied. A call with these layouts throws
  /// `Unsupported` for a type that cuDF lacks.
  static constexpr Layouts cudf() noexcept {
    return {.views = false,
            .list_views = false,
            .large_lists = false,
            .unsigned_codes = false,
            .for_cudf = true};
  }

  /// Compares the five layouts, and ignores `for_cudf`.
  friend constexpr bool operator==(const Layouts& left, const Layouts& right) noexcept {
    return left.views == right.views && left.large_strings == right.large_strings &&
           left.list_views == right.list_views && left.large_lists == right.large_lists &&
           left.unsigned_codes == right.unsigned_codes;
  }
};

/// The options of `import`, `wrap`, `join`, `to` and `offer`.
struct Options {
  Copy copy = Copy::when_needed;
  /// `Release::stream` holds for the result, and for the slices, columns and tensors made from it.
  Release release = Release::context;
  /// The schema of the result, which stays the caller's. Changing names, flags or metadata needs no
  /// copy. A format may change only to another layout of the same values: views, another width of
  /// offsets, or another type of codes.
  const ArrowSchema* schema = nullptr;
  Layouts layouts = {};
  Validate validate = Validate::structure;
  /// True if the source's memory is valid only during the call. nock then copies it, and the host
  /// waits until it has been read. If the call fails, keep the memory until its release callback
  /// has run.
  bool borrowed = false;
};

/// What a consumer can take. Its layouts go in `Options`.
struct Accepts {
  /// The consumer's devices, in order of preference: "cuda" for any GPU, "cuda:1" for that one, and
  /// likewise for every Arrow device type. An empty list means any device.
  std::vector<std::string> devices = {};
  /// False if the consumer takes only a plain `ArrowArray`.
  bool device_arrays = true;
  /// False if the consumer ignores `sync_event`. The host then waits for pending work.
  bool waits_on_events = true;
  /// Whether the consumer takes pinned or managed memory in place of a listed device's own memory.
  bool pinned = false;
  bool managed = false;
  /// The alignment of every buffer's address: a power of two, up to 64.
  int alignment = 1;
  /// False if no array may have an offset.
  bool offsets = true;
};

/// How the consumer of an export waits for the data.
struct ExportOptions {
  /// If false, the host waits for pending work, and no event is exported.
  bool consumer_waits = true;
  /// The consumer's stream, if it is known. A Vulkan event can be waited for only on the queue that
  /// sets it, so unless this is that `VkQueue`, the host waits instead.
  void* consumer_stream = nullptr;
};

}  // namespace nock
