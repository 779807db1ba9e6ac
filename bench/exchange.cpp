/// Times the export and import of a batch that is on the GPU, and its full validation.
#include <array>
#include <iostream>

#include "by_nock.hpp"
#include "timing.hpp"

namespace nock::bench {
namespace {

Batch resident(const Shape& shape) {
  const Table table{shape, 1};
  Batch batch = imported(table).to(Device::named("cuda"));
  batch.synchronize();
  return batch;
}

/// nock caches the latest schema. With `alternate`, two schemas take turns, so the cache never
/// hits.
Operation exchange(const Shape& shape, bool alternate) {
  const Shape other{shape.name, shape.type == Type::int32 ? Type::int64 : Type::int32,
                    shape.columns, shape.rows};
  const std::array batches{resident(shape), resident(alternate ? other : shape)};
  return [=](std::size_t turn) {
    ArrowSchema schema{};
    ArrowDeviceArray array{};
    const Receipt out = batches[turn % 2].export_to(&schema, &array);
    const Batch again = Batch::import(&schema, &array);
    if (out.host_waits + again.receipt().host_waits > 0 || !again.receipt().zero_copy) {
      throw std::runtime_error{"an exchange waited or copied"};
    }
  };
}

Operation validation(const Shape& shape) {
  return [batch = resident(shape)](std::size_t /*turn*/) {
    std::ignore = batch.to({}, {}, {.validate = Validate::full});
  };
}

}  // namespace
}  // namespace nock::bench

int main(int argc, char** argv) try {
  using namespace nock::bench;
  for (const Shape& shape : exchanged()) {
    measure("exchange " + shape.name, "nock", [=] { return exchange(shape, false); });
    measure("exchange " + shape.name, "new schema", [=] { return exchange(shape, true); });
  }
  for (const Shape& shape : validated()) {
    measure("validate " + shape.name, "nock", [=] { return validation(shape); });
  }
  return run_all(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
