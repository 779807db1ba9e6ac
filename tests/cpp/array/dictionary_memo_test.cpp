#include "array/dictionary_memo.hpp"

#include "array/device_array.hpp"
#include "device/access.hpp"
#include "support/fixture.hpp"

namespace nock::test {

namespace {

using testing::ElementsAre;

class ArrayDictionaryMemo : public LeakChecked {
 protected:
  detail::DictionaryMemo::Added add(const std::vector<std::optional<std::string>>& values,
                                    bool every_row_is_new = false) {
    const auto data = detail::Access::impl(column_of(strings(values)));
    return memo.add(*data->field, data->array, {}, every_row_is_new);
  }

  detail::DictionaryMemo memo;
};

TEST_F(ArrayDictionaryMemo, AValueKeepsTheCodeThatItFirstGot) {
  EXPECT_THAT(add({"b", "", std::nullopt, "b"}).codes, ElementsAre(0, 1, 2, 0));
  const auto later = add({std::nullopt, "c", "b"});
  EXPECT_THAT(later.codes, ElementsAre(2, 3, 0));
  EXPECT_THAT(later.new_rows, ElementsAre(1));
  EXPECT_FALSE(later.keeps_order);
}

TEST_F(ArrayDictionaryMemo, AFirstDictionaryCanKeepItsRepeats) {
  EXPECT_THAT(add({"a", "a", "b"}, true).codes, ElementsAre(0, 1, 2));
  const auto later = add({"a", "b", "c"});
  EXPECT_THAT(later.codes, ElementsAre(0, 2, 3));
  EXPECT_TRUE(later.keeps_order);
}

TEST_F(ArrayDictionaryMemo, TruncatingUndoesAnAdd) {
  add({"a"});
  add({"b", "c"});
  memo.truncate(1);
  EXPECT_THAT(add({"c", "a"}).codes, ElementsAre(1, 0));
}

}  // namespace

}  // namespace nock::test
