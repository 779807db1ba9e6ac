/// Turns values into int32 codes where they lie.
#pragma once

#include "compute/vocabulary_table.hpp"
#include "nock/encode.hpp"

namespace nock::detail {

using TablePtr = std::shared_ptr<const VocabularyTable>;

/// Replaces the codes of a dictionary column.
struct NewCodes {
  /// An int32 column without an offset, on the same device, with a new code for each old one.
  DeviceArrayPtr codes;
  /// The code of a row whose new code is null, or -1 to make that row null.
  std::int32_t null_code = -1;
};

/// Says where codes come from.
using CodeSource = std::variant<Hash, TablePtr, NewCodes>;

/// Throws `InvalidArgument` for a hash whose buckets cannot be int32 codes.
CodeSource code_source(const Encoder& encoder);

/// Returns the steps through a column's lists to its values. Throws unless `source` suits those.
Steps steps_to_values(const Field& column, const CodeSource& source);
/// Returns the type of a column whose values, which lie below `depth` lists, are plain codes.
Field type_of_codes(const Field& column, std::size_t depth);
/// Makes one node plain int32, and leaves its name and metadata.
void make_int32(Field& node);

struct EncodedNode {
  Steps steps;
  CodeSource source;
};

/// Returns `data` with each of these nodes as plain int32 codes, made in one launch. It shares the
/// other nodes. The device must have kernels.
DeviceArrayPtr encode_nodes(const DeviceArray& data, std::span<const EncodedNode> nodes,
                            const StreamRef& stream = {});

/// Implements the public `encode`.
ArrayResult encode(const DeviceArray& column, const CodeSource& source, const StreamRef& stream);

}  // namespace nock::detail
