/// This file uses reader.hpp and loader.hpp.
#include <thread>

#include "nock/loader.hpp"
#include "nock/reader.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;
using namespace std::chrono_literals;

static_assert(counts_from(0, {Remainder::keep, Remainder::drop, Remainder::pad}));
static_assert(std::is_same_v<Loader::Executor, std::function<void(std::function<void()>)>>);

template <class Chunk>
void use_reader(const Chunk& chunk) {
  static_assert(!std::is_copy_constructible_v<Reader<Chunk>>);
  const Device sim = Device::named("sim");
  const Stream stream{sim};
  ArrowArrayStream plain{};
  ArrowDeviceArrayStream on_device{};
  Reader<Chunk>::of({chunk, chunk, chunk}).export_to(&plain);
  Reader<Chunk>::import(&plain).export_to(&plain);
  Reader<Chunk>::import(&plain, sim, stream, Options{}).export_to(&on_device);
  Reader<Chunk>::import(&on_device).export_to(&on_device, ExportOptions{});
  Reader<Chunk> first = Reader<Chunk>::import(&on_device, sim, stream, Options{});
  Reader<Chunk> reader{std::move(first)};

  ArrowSchema schema{};
  reader.export_schema(&schema);
  schema.release(&schema);
  const std::optional<Chunk> next = reader.next();
  same(next.value().device(), sim);
  const std::vector<Chunk> rest = reader.read_all();
  expect(rest.size() == 2);
  reader = Reader<Chunk>::of(rest);
  expect(reader.next().has_value());
}

void use_receiver() {
  const Device sim = Device::named("sim");
  Receiver first;
  Receiver receiver{std::move(first)};
  ArrowAsyncDeviceStreamHandler* handler = receiver.handler();
  Reader<Batch>::of({table()}).serve(handler);
  expect(has_numbers(receiver.reader().next().value().column(0)));

  receiver = Receiver{4};
  Reader<Batch>::of({table()}).serve(receiver.handler(), ExportOptions{}, 10s);
  const Stream stream{sim};
  same(receiver.reader(10s, sim, stream, Options{}).next().value().device(), sim);

  receiver = Receiver{};
  Reader<Column>::of({numbers()}).serve(receiver.handler());
}

void use_load_options() {
  expect(!LoadOptions{}.stream.named() && LoadOptions{}.release == Release::context);
  for (const LoadOptions& each : {LoadOptions{}, LoadOptions{.rows = {},
                                                             .columns = {},
                                                             .prefetch = 2,
                                                             .max_bytes = {},
                                                             .remainder = Remainder::keep,
                                                             .shuffle = false,
                                                             .window = {},
                                                             .seed = 0,
                                                             .categories = {},
                                                             .is_shard = false}}) {
    same(each.rows, std::optional<std::int64_t>{});
    same(each.columns, std::optional<std::vector<std::string>>{});
    same(each.prefetch, 2);
    same(each.max_bytes, std::optional<std::int64_t>{});
    same(each.remainder, Remainder::keep);
    same(each.shuffle, false);
    same(each.window, std::optional<std::int64_t>{});
    same(each.seed, 0UL);
    const std::map<std::string, Column>& categories = each.categories;
    expect(categories.empty());
    same(each.is_shard, false);
  }
}

void use_loader() {
  const Device sim = Device::named("sim");
  ArrowArrayStream source{};
  Reader<Batch>::of({table()}).export_to(&source);
  same(Loader{sim}.read(&source).next().value().num_rows(), 3L);

  const Loader loader{sim, {.rows = 2}};
  const Loader::Executor on_a_thread = [](std::function<void()> work) {
    std::thread{std::move(work)}.detach();
  };
  Reader<Batch>::of({table()}).export_to(&source);
  expect(loader.read(&source, 1, on_a_thread).read_all().size() == 2);
}

}  // namespace

void use_readers() {
  use_reader(table());
  use_reader(numbers());
  use_receiver();
  use_load_options();
  use_loader();
}

}  // namespace surface
