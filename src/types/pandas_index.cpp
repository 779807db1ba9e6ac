#include "types/pandas_index.hpp"

#include <string>
#include <unordered_set>
#include <utility>

#include "base/json.hpp"

namespace nock::detail {
namespace {

/// Python's loader sets this metadata key too.
constexpr std::string_view keeps_index = "nock:keeps_index";

}  // namespace

std::vector<std::size_t> data_columns(const Field& batch) {
  std::unordered_set<std::string> index;
  const std::string_view pandas =
      batch.metadata_value(keeps_index).empty() ? batch.metadata_value("pandas") : "";
  // A range index is described by an object, and has no column.
  for (const std::string_view level : json_elements(json_member(pandas, "index_columns"))) {
    if (auto name = json_string(level)) index.insert(std::move(*name));
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < batch.children.size(); ++i) {
    if (!index.contains(batch.children[i].name)) positions.push_back(i);
  }
  return positions;
}

void keep_index(Field& batch) {
  if (data_columns(batch).size() < batch.children.size()) batch.add_metadata(keeps_index, "true");
}

}  // namespace nock::detail
