#include "types/pandas_index.hpp"

#include <gtest/gtest.h>

namespace nock::detail {
namespace {

using Positions = std::vector<std::size_t>;

/// Returns the data columns of a batch with these names, whose "pandas" metadata is `json`.
Positions positions(const std::vector<std::string>& names, const std::string& json) {
  const auto batch = plain_field("+s");
  batch->add_metadata("pandas", json);
  for (const std::string& name : names) batch->children.emplace_back().name = name;
  return data_columns(*batch);
}

TEST(TypesPandasIndex, IsLeftOutWhateverItsNames) {
  EXPECT_EQ(positions({"a", "__index_level_0__"}, R"({"index_columns": ["__index_level_0__"]})"),
            Positions{0});
  EXPECT_EQ(positions({"\u00e9\u20ac\U0001f600", "a", "],\"\\\n"},
                      R"( {"columns": [{"index_columns": ["a"]}, "}"],
                           "index_columns" : ["\u00e9\u20ac\ud83d\ude00" , "],\"\\\n"]} )"),
            Positions{1});
}

TEST(TypesPandasIndex, ARangeOrBrokenMetadataLeavesOutNothing) {
  for (const char* json : {R"({"index_columns": [{"kind": "range", "name": "a"}]})",
                           R"({"index_columns": ["a)", R"({"index_columns": ["a\"]})",
                           R"({"index_columns": "a"})", R"({"index_columns"})", "{", ""}) {
    EXPECT_EQ(positions({"a"}, json), Positions{0}) << json;
  }
}

}  // namespace
}  // namespace nock::detail
