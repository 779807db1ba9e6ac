/// A loader's options and vocabularies, and the column types that follow from them.
#pragma once

#include "exchange/negotiation.hpp"
#include "load/vocabulary.hpp"
#include "nock/loader.hpp"

namespace nock::detail {

/// What a loader keeps from pass to pass.
struct LoaderState {
  /// Throws `InvalidArgument` for options that make no sense.
  LoaderState(const Destination& destination, LoadOptions given);

  /// Returns the column's vocabulary, or null if it is not to be encoded. `repeat` tells apart
  /// columns of one name.
  [[nodiscard]] std::shared_ptr<Vocabulary> vocabulary_for(const Field& column,
                                                           int64_t repeat) const;

  TargetSpec spec;
  /// The options without their categories, whose values are in the vocabularies.
  LoadOptions options;
  std::vector<std::string> categorised;

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, int64_t>, std::shared_ptr<Vocabulary>> vocabularies_;
};

/// A pass's columns: which of the source's they are, and what becomes of them.
struct Columns {
  Columns(const LoaderState& state, FieldPtr source_type);

  FieldPtr source;
  /// The type of a batch before its dictionaries are attached, in which an encoded column is plain
  /// int32.
  FieldPtr encoded;
  FieldPtr output;
  std::vector<std::size_t> positions;
  /// Each column's vocabulary, or null for a column that is not encoded.
  std::vector<std::shared_ptr<Vocabulary>> vocabularies;
};

}  // namespace nock::detail
