#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class FieldPath : public OnDevice {};

TEST_P(FieldPath, AFieldOfAnySliceIsNullWhereItsParentIs) {
  for (unsigned seed = 0; seed < affordable(60) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const int64_t length = random.between(1, 1200);
    const HostArray field = random.array(random.type(), length).named("field");
    if (field.format.starts_with("+u") || field.format == "+r") continue;
    std::vector<bool> valid(length);
    Rows expected = read_rows(field);
    for (int64_t row = 0; row < length; ++row) {
      valid[row] = random.between(0, 3) > 0;
      if (!valid[row]) expected[row] = "null";
    }
    const int64_t skipped = random.between(0, length);
    expected.erase(expected.begin(), expected.begin() + skipped);
    const HostArray parent = HostArray{"+s", length, {bitmap(valid)}, {field}}.named("parent");
    const Batch batch = batch_of({parent}).to(device).slice(skipped, length);
    ASSERT_TRUE(consume(batch.column("parent.field")) == expected);
    const Batch chosen = batch.select({"parent", "parent.field"});
    ASSERT_TRUE(consume(chosen.to({}, {}, {.validate = Validate::full}).column(1)) == expected);
  }
}

NOCK_TEST_ON(FieldPath, every_device);

}  // namespace
}  // namespace nock::test
