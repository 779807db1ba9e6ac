#include "types/pandas_index.hpp"

#include <string>
#include <unordered_set>
#include <utility>

#include "base/json.hpp"

namespace nock::detail {

std::vector<std::size_t> data_columns(const Field& batch) {
  std::unordered_set<std::string> index;
  // A range index is described by an object, and has no column.
  for (const std::string_view level :
       json_elements(json_member(batch.metadata_value("pandas"), "index_columns"))) {
    if (auto name = json_string(level)) index.insert(std::move(*name));
  }
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < batch.children.size(); ++i) {
    if (!index.contains(batch.children[i].name)) positions.push_back(i);
  }
  return positions;
}

}  // namespace nock::detail
