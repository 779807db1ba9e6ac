/// What a loader keeps from pass to pass, and the column types that follow from it.
#pragma once

#include <set>

#include "compute/encode.hpp"
#include "compute/row_major.hpp"
#include "exchange/negotiation.hpp"
#include "load/dictionary.hpp"
#include "load/stage_clocks.hpp"
#include "nock/loader.hpp"

namespace nock::detail {

/// A node of a batch that the loader turns into int32 codes.
struct CodedNode {
  Steps steps;
  /// Without an encoder, the source has dictionaries there, and their values go to `dictionary`.
  std::optional<CodeSource> encoder;
  /// The dictionary that the batches carry, or null if their codes are plain.
  std::shared_ptr<LoaderDictionary> dictionary;
  /// So many of the last steps lead from the field that the user named through its lists.
  std::size_t list_depth = 0;
};

/// A pass's columns: which of the source's they are, and what becomes of them.
struct Columns {
  std::vector<std::size_t> positions;
  std::vector<CodedNode> coded;
  /// The nodes of `coded` that the source has no dictionary for. They are encoded after the upload.
  std::vector<EncodedNode> encoded_later;
  /// True if some dictionaries are not the loader's, but stay those of each chunk.
  bool has_own_dictionaries = false;

  /// The chosen columns, as the source has them.
  FieldPtr source_type;
  /// In a window, the source's dictionaries have become plain codes.
  FieldPtr window_type;
  /// Then the other nodes have become codes too.
  FieldPtr encoded_type;
  /// In a batch, codes have their dictionaries.
  FieldPtr batch_type;
};

/// Rows that are encoded, and ready to be taken.
struct CachedRows {
  std::shared_ptr<const Columns> columns;
  std::vector<DeviceArrayPtr> chunks = {};
  /// This is set if the chunks are interleaved.
  std::optional<RowMajorLayout> layout = {};
  /// For each coded node, how many parts of its dictionary the rows need.
  std::vector<std::size_t> dictionary_parts = {};
  int64_t rows = 0;
  int64_t bytes = 0;
};

/// Any thread may use a loader's state.
class LoaderState {
 public:
  /// Throws `InvalidArgument` for options that make no sense.
  LoaderState(const Destination& destination, LoadOptions given);

  /// Throws `InvalidArgument` if the options do not suit such a source.
  [[nodiscard]] std::shared_ptr<const Columns> columns_of(const Field& source) const;

  /// Returns null until a pass has read its whole source into the cache.
  [[nodiscard]] std::shared_ptr<const CachedRows> cache() const;
  /// Returns the cache, which is `rows` unless another pass filled it first.
  std::shared_ptr<const CachedRows> fill_cache(std::shared_ptr<const CachedRows> rows) const;

  TargetSpec spec;
  /// The options without their categories and encoders.
  LoadOptions options;
  mutable StageClocks clocks;

 private:
  /// Names a dictionary by its column, that column's place among those of one name, and its steps.
  using DictionaryKey = std::tuple<std::string, int64_t, Steps>;

  /// Adds the dictionaries below `node` to `found`, except those in the fields that are `named`.
  void find_dictionaries(const Field& node, Steps& steps, DictionaryKey& key,
                         const std::set<Steps>& named, std::vector<CodedNode>& found) const;

  /// These nodes have no steps yet.
  std::map<std::string, CodedNode> categories_;
  mutable std::mutex mutex_;
  mutable std::map<DictionaryKey, std::shared_ptr<LoaderDictionary>> dictionaries_;
  mutable std::shared_ptr<const CachedRows> cache_;
};

}  // namespace nock::detail
