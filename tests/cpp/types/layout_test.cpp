#include "types/layout.hpp"

#include <gtest/gtest.h>

#include <random>

#include "types/bitmap.hpp"

namespace nock::detail {
namespace {

TEST(TypesFormat, GivesTheWidthsOfTheSpecification) {
  const std::vector<std::pair<const char*, int>> widths{
      {"C", 1},    {"e", 2},     {"tdD", 4},      {"ttn", 8},      {"tin", 16},
      {"tss:", 8}, {"w:42", 42}, {"d:10,-2", 16}, {"d:9,2,32", 4}, {"d:70,2,256", 32},
      {"+w:3", 3}, {"+vL", 8},   {"Z", 8},        {"vu", 16},      {"tsn:Asia/Tokyo", 8}};
  for (const auto& [format, width] : widths) {
    Layout layout;
    EXPECT_TRUE(parse_format(format, layout)) << format;
    EXPECT_EQ(layout.width, width) << format;
  }
}

TEST(TypesFormat, RefusesWhatIsNearlyAFormat) {
  for (const char* format :
       {"", "ii", "tss", "tsx:", "w:", "w:-1", "w:4x", "w:99999999999", "d:10", "d:0,0",
        "d:10,2,100", "d:10,2,", "+w:", "+us:1,1", "+ud:128", "+us:1,", "+ux:1"}) {
    Layout layout;
    EXPECT_FALSE(parse_format(format, layout)) << format;
  }
}

TEST(TypesFormat, SizesSaturateRatherThanWrap) {
  Layout layout;
  ASSERT_TRUE(parse_format("U", layout));
  EXPECT_EQ(layout.buffer_bytes(Role::offsets, 10), 88);
  EXPECT_GT(layout.buffer_bytes(Role::offsets, int64_t{1} << 61), size_limit);
}

TEST(TypesBitmap, CountsAnyRangeLikeALoop) {
  std::mt19937 engine{1};
  std::vector<std::byte> bits(40);
  for (std::byte& each : bits) each = static_cast<std::byte>(engine());
  for (int64_t first = 0; first < 20; ++first) {
    int64_t expected = 0;
    for (int64_t end = first; end < 320; ++end) {
      ASSERT_EQ(count_set_bits(bits.data(), first, end - first), expected);
      expected += std::to_integer<int>(bits[end / 8] >> (end % 8)) & 1;
    }
  }
}

}  // namespace
}  // namespace nock::detail
