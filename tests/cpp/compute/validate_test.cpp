#include <bit>
#include <deque>

#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class ComputeValidate : public OnDevice {
 protected:
  /// Puts the buffers on the device exactly as they are, since a transfer would tidy them.
  Buffers place(const HostArray& source) {
    Buffers out{source.format,     source.length, {}, source.name, {}, {},
                source.null_count, source.offset};
    for (const Bytes& bytes : source.buffers) {
      Exported& holder = held_.emplace_back();
      column_of({"C", std::ssize(bytes), {{}, bytes}})
          .to(device)
          .export_to(nullptr, &holder.array, {false});
      out.buffers.push_back(holder.array.array.buffers[1]);
    }
    for (const HostArray& child : source.children) out.children.push_back(place(child));
    for (const HostArray& values : source.dictionary) out.dictionary.push_back(place(values));
    return out;
  }

  void validate(const HostArray& source) {
    held_.clear();
    Column::wrap(place(source), device, {}, {}, {.validate = Validate::full});
  }

  void expect_fault(const HostArray& source, const std::string& rule,
                    const std::string& more = "") {
    EXPECT_THAT([&] { validate(source); },
                testing::AllOf(throws<InvalidArray>(rule), throws<InvalidArray>(more)));
  }

  void TearDown() override {
    held_.clear();
    OnDevice::TearDown();
  }

 private:
  std::deque<Exported> held_;
};

HostArray one_view(std::array<std::int32_t, 4> view, std::string_view data = "0123456789abcdef") {
  return {
      "vu", 1, {{}, bytes_of(std::vector{view}), bytes_of(data), integers({std::ssize(data)}, 8)}};
}

TEST_P(ComputeValidate, ValidArraysOfEveryLayoutPassWhateverTheirNullsHold) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomArrays random{seed};
    const bool large = seed % 20 == 0;
    EXPECT_NO_THROW(
        validate(random.array(random.type(large ? 1 : 3), large ? 10'000 : random.between(0, 80))))
        << seed;
  }
}

TEST_P(ComputeValidate, OffsetsMustRiseWithinTheirChild) {
  const auto list = [](const std::vector<int64_t>& offsets) {
    return record_batch(
        {HostArray{"+L", 3, {{}, integers(offsets, 8)}, {counting(5)}}.named("stops")});
  };
  expect_fault(list({0, 3, 2, 5}), "column 'stops': offsets must not decrease", "row 1 breaks");
  expect_fault(list({0, 1, 2, 6}), "offsets reach 6, but the child's length is 5");
  expect_fault(list({-1, 1, 2, 5}), "must not be negative");
  expect_fault({"u", 2, {{}, integers({0, 2'000'000'000, 3}, 4), bytes_of("abc")}}, "offsets must",
               "row 0");
  expect_fault({"+vl", 2, {{}, integers({0, 4}, 4), integers({5, 2}, 4)}, {counting(5)}},
               "list view", "row 1");
}

TEST_P(ComputeValidate, ViewsMustLieWithinTheirBuffers) {
  constexpr std::int32_t prefix = 0x33323130;
  EXPECT_NO_THROW(validate(one_view({16, prefix, 0, 0})));
  expect_fault(one_view({17, prefix, 0, 0}), "within one of the data buffers");
  expect_fault(one_view({13, prefix, 1, 0}), "within one of the data buffers");
  expect_fault(one_view({13, prefix, 0, -1}), "within one of the data buffers");
  expect_fault(one_view({-1, 0, 0, 0}), "within one of the data buffers");
  expect_fault(one_view({13, prefix, 0, 1}), "prefix");
  expect_fault(one_view({3, prefix, 0, 0}), "padded with zeros");
  expect_fault(one_view({11, prefix, prefix, prefix}), "padded with zeros");
}

TEST_P(ComputeValidate, CodesMustNameAValue) {
  for (const auto& [format, width] : {std::pair{"c", 1}, {"S", 2}, {"i", 4}, {"L", 8}}) {
    for (const int64_t bad : {3, -1}) {
      std::vector<int64_t> codes(100'000, 2);
      codes[3] = codes[70'001] = bad;
      const HostArray array{format, 100'000, {{}, integers(codes, width)}, {}, {counting(3)}};
      expect_fault(array.sliced(5, 99'000), "dictionary code", "row 69996");
    }
  }
  expect_fault({"c", 1, {{}, integers({-128}, 1)}, {}, {counting(300)}}, "dictionary code");
  expect_fault({"c", 1, {{}, Bytes(1)}, {}, {strings({"\xff"})}},
               "'<dictionary>': text must be valid");
}

TEST_P(ComputeValidate, UnionsAndRunsMustAddUp) {
  expect_fault({"+us:4", 2, {integers({4, 5}, 1)}, {counting(2)}}, "type id", "row 1");
  expect_fault({"+us:4", 1, {integers({-4}, 1)}, {counting(2)}}, "type id");
  expect_fault({"+ud:4", 2, {integers({4, 4}, 1), integers({0, 2}, 4)}, {counting(2)}},
               "union's offset");
  for (const std::vector<int64_t>& ends : {std::vector<int64_t>{2, 2, 5}, {0, 2, 5}, {1, 2, 4}}) {
    expect_fault({"+r", 5, {}, {{"i", 3, {{}, integers(ends, 4)}}, counting(3)}}, "run ends must");
  }
}

TEST_P(ComputeValidate, NullCountsMustBeTrue) {
  std::vector<bool> valid(1000, true);
  valid[2] = valid[500] = valid[998] = false;
  HostArray array = HostArray{"c", 1000, {bitmap(valid), Bytes(1000)}}.sliced(3, 996);
  array.null_count = 2;
  EXPECT_NO_THROW(validate(array));
  array.null_count = 0;
  expect_fault(array, "its null count is 0, but its bitmap has 2 nulls");
  array.null_count = 3;
  expect_fault(array, "its null count is 3, but its bitmap has 2 nulls");
  const HostArray entries = record_batch({strings({std::nullopt}), counting(1)});
  expect_fault({"+m", 1, {{}, integers({0, 1}, 4)}, {entries}}, "a map's keys must not be null");
}

/// This reference decodes each character, as the standard defines it.
bool is_utf8(const std::string& text) {
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const int more = std::max(0, std::countl_one(lead) - 1);
    if (std::countl_one(lead) == 1 || more > 3 || at + more > text.size()) return false;
    int code = lead & (more == 0 ? 0x7f : 0x3f >> more);
    for (int i = 0; i < more; ++i, ++at) {
      if ((text[at] & 0xc0) != 0x80) return false;
      code = (code << 6) | (text[at] & 0x3f);
    }
    if (code < std::array{0, 0x80, 0x800, 0x10000}.at(more) || code > 0x10ffff ||
        code >> 11 == 0x1b)
      return false;
  }
  return true;
}

TEST_P(ComputeValidate, TextAgreesWithADecoderOnTheFirstBadRow) {
  const std::array<std::string, 20> parts{"a",
                                          "abcdefghi",
                                          "\u00e9",
                                          "\u0800",
                                          "\ud7ff",
                                          "\U00010000",
                                          "\U0010ffff",
                                          "\x80",
                                          "\xbf",
                                          "\xc3",
                                          "\xe2\x82",
                                          "\xac",
                                          "\xf0\x9f",
                                          "\xc0\x80",
                                          "\xe0\x9f\x80",
                                          "\xed\xa0\x80",
                                          "\xf0\x8f\x80\x80",
                                          "\xf4\x90\x80\x80",
                                          "\xf5\x80\x80\x80",
                                          "\xff"};
  Exported as_views{{"vu"}};
  int refused = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    std::vector<std::optional<std::string>> values(4, "");
    std::vector<bool> valid;
    std::string expected;
    for (auto& value : values) {
      for (int64_t n = random.between(0, 4); n > 0; --n)
        *value += parts.at(random.between(0, random.between(0, 2) == 0 ? 19 : 6));
      valid.push_back(random.between(0, 2) != 0);
      if (expected.empty() && valid.back() && !is_utf8(*value))
        expected = "UTF-8, and row " + std::to_string(valid.size() - 1);
    }
    HostArray text = strings(values);
    text.buffers[0] = bitmap(valid);
    const Column views = column_of(text).to(device, {}, {.schema = &as_views.schema});
    const auto validate_views = [&] { return views.to({}, {}, {.validate = Validate::full}); };
    if (expected.empty()) {
      ASSERT_NO_THROW(validate(text));
      ASSERT_NO_THROW(validate_views());
    } else {
      ASSERT_THAT([&] { validate(text); }, throws<InvalidArray>(expected));
      ASSERT_THAT(validate_views, throws<InvalidArray>(expected));
      ++refused;
    }
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(100), testing::Lt(350)));
}

TEST_P(ComputeValidate, OneBadByteIsFoundAnywhereInALongValue) {
  std::string text;
  for (int i = 0; i < 50'000; ++i) text += "\u20ac";
  EXPECT_NO_THROW(validate(strings({"x", text})));
  for (const int at : {3, 65'534, 65'535, 65'536, 131'071, 149'999}) {
    expect_fault(strings({"x", std::string{text}.replace(at, 1, "x")}), "UTF-8, and row 1");
  }
}

NOCK_TEST_ON(ComputeValidate, own_memory);

}  // namespace
}  // namespace nock::test
