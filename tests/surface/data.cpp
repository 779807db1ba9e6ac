/// This file uses data.hpp, batch.hpp and share.hpp. Each call appears with its default arguments
/// and with all of them.
#include "nock/data.hpp"

#include <array>

#include "nock/batch.hpp"
#include "nock/compare.hpp"
#include "nock/share.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;
using namespace std::chrono_literals;

template <class Self>
void use_shared_members(const Self& host, const Buffers& buffers) {
  static_assert(std::is_base_of_v<Data<Self>, Self> && std::is_copy_assignable_v<Self>);
  const Device sim = Device::named("sim");
  const Stream stream{sim};
  const auto expect_on = [&](Device device, const Self& result, int line = __builtin_LINE()) {
    expect(result.device() == device && compare(result, host).equal(), __FILE__, line);
  };

  const Self there = host.to(sim);
  expect_on(sim, host.to(sim, stream, Options{}));
  const Receipt& receipt = there.receipt();
  same(receipt.route, Route::upload);
  same(there.nbytes(), 24L);
  there.wait(stream);
  there.synchronize();
  there.synchronize(10s);
  const Event ready = there.ready();
  expect(ready.done());

  const Accepts on_cpu{{"cpu"}};
  expect_on(sim, there.offer({}));
  expect_on(Device::cpu(), there.offer(on_cpu, stream, Options{}));
  same(there.dry_run(on_cpu).route, Route::download);
  same(there.dry_run({}, Options{}).route, Route::share);

  const std::array parts{host.slice(0, 1), host.slice(1, 2)};
  expect_on(Device::cpu(), Self::join(parts));
  expect_on(sim, Self::join(std::span<const Self>{parts}, sim, stream, Options{}));

  ArrowSchema schema{};
  ArrowDeviceArray array{};
  expect(there.export_to(&schema, &array).zero_copy);
  expect_on(sim, Self::import(&schema, &array));
  there.export_to(&schema, &array, ExportOptions{});
  expect_on(sim, Self::import(&schema, &array, sim, stream, Options{}));
  ArrowArray plain{};
  expect(host.export_to(&schema, &plain).zero_copy);
  expect_on(Device::cpu(), Self::import(&schema, &plain));
  host.export_schema(&schema);
  host.export_to(nullptr, &plain);
  expect_on(sim, Self::import(&schema, &plain, sim, stream, Options{}));

  int releases = 0;
  expect_on(Device::cpu(), Self::wrap(buffers, Device::cpu(), {}, [&] { ++releases; }));
  expect_on(Device::cpu(), Self::wrap(buffers, Device::cpu(), {}, [&] { ++releases; }, Options{}));
  same(releases, 2);
}

void use_batch() {
  const Device sim = Device::named("sim");
  const Batch batch =
      Batch::from_columns({{"a", numbers()}, {"b", numbers()}}, sim, Stream{sim}, Options{});
  same(batch.num_rows(), 3L);
  same(batch.num_columns(), 2L);
  same(batch.column_names(), std::vector<std::string>{"a", "b"});
  same(batch.index_of("b"), 1L);
  expect(has_numbers(batch.column(1)) && has_numbers(batch.column("a")));
  same(batch.select({"b"}).num_columns(), 1L);
}

void use_share() {
  const Device sim = Device::named("sim");
  const Share share{table().to(sim)};
  const Batch& shared = share.batch();
  const std::span<const std::byte> descriptor = share.descriptor();
  expect(has_numbers(open_shared(descriptor).column(0)));
  expect(has_numbers(open_shared(descriptor, 10s).column(0)));
  const Share again{shared, sim, Stream{sim}, Copy::never};
  again.keep_until_opened();
  withdraw_unopened_shares();
}

}  // namespace

void use_data() {
  const Buffers column{"l", 3, {nullptr, numbers().address()}, "n"};
  use_shared_members(numbers(), column);
  use_shared_members(table(), {"+s", 3, {nullptr}, "", {column}});
  use_batch();
  use_share();
}

}  // namespace surface
