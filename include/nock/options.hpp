#pragma once

namespace nock {

enum class Copy {
  when_needed,
  never,  ///< Throw `CopyRequired` instead.
  always,
};

/// Whose work must finish before memory that was exported is used again.
enum class Release {
  context,  ///< Everybody's: safe whatever stream a consumer used.
  stream,   ///< Only that on the call's stream, which the caller promises consumers will use.
};

struct Options {
  Copy copy = Copy::when_needed;
  /// Applies to the memory that the call allocates.
  Release release = Release::context;
};

struct ExportOptions {
  /// False: wait on the host for pending work, and export no event.
  bool consumer_waits = true;
};

}  // namespace nock
