/// These options say what a call may do, and what the consumer of its result can take.
#pragma once

#include <string>
#include <vector>

#include "nock/arrow_abi.h"

namespace nock {

enum class Copy {
  when_needed,
  never,  ///< Throw `CopyRequired` instead.
  always,
};

/// Whose work must finish before memory that was exported is used again.
enum class Release {
  context,  ///< All work on the device, which is safe whatever stream a consumer used.
  /// Only work on the call's stream, which the caller promises consumers will use. A thread of
  /// nock's may then be the one that releases a producer's memory.
  stream,
};

enum class Validate {
  structure,  ///< Checks all that it can without reading a buffer, as every import does.
  full,       ///< Also checks the source's contents, where they lie. The host waits for the result.
};

/// The layouts that a consumer can read. Any other is converted to the nearest of these.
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
  /// value. Only the columns that break a rule are copied. A type that cuDF lacks is `Unsupported`.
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

struct Options {
  Copy copy = Copy::when_needed;
  /// `Release::stream` holds for the result, and for the slices, columns and tensors made from it.
  Release release = Release::context;
  /// The schema of the result, which stays the caller's. Names, flags and metadata change for free.
  /// Formats may change between layouts of the same values: views, offset widths and code types.
  const ArrowSchema* schema = nullptr;
  Layouts layouts = {};
  Validate validate = Validate::structure;
  /// True if the source is only lent for the call. It is then copied, and the host waits until it
  /// has been read. After an error the source is in use until its release callback has run.
  bool borrowed = false;
};

/// What a consumer can take. Its layouts go in `Options`.
struct Accepts {
  /// The consumer's devices, in order of preference: "cuda" for any GPU, "cuda:1" for that one, and
  /// likewise for every Arrow device type. An empty list means any device.
  std::vector<std::string> devices = {};
  /// False if the consumer takes only a plain `ArrowArray`.
  bool device_arrays = true;
  bool waits_on_events = true;
  /// Whether pinned or managed memory will do for the CPU or for its GPU, if that device is listed.
  bool pinned = false;
  bool managed = false;
  /// The alignment of every buffer's address: a power of two, up to 64.
  int alignment = 1;
  /// False if no array may have an offset.
  bool offsets = true;
};

struct ExportOptions {
  /// If false, the host waits for pending work, and no event is exported.
  bool consumer_waits = true;
  /// The consumer's stream, if it is known. A Vulkan event can be waited for only on the queue that
  /// sets it, so unless this is that `VkQueue`, the host waits instead.
  void* consumer_stream = nullptr;
};

}  // namespace nock
