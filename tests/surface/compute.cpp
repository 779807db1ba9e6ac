/// Uses `take`, "nock/encode.hpp", and the loader's options and sources that go with them.
#include "nock/encode.hpp"
#include "nock/loader.hpp"
#include "surface.hpp"

namespace surface {

using namespace nock;

void use_compute() {
  const Device sim = Device::named("sim");
  const Stream stream{sim};
  const Column rows = numbers().slice(0, 2);
  same(table().take(rows).num_rows(), 2L);
  same(numbers().to(sim).take(rows, stream).length(), 2L);

  same(Vocabulary{numbers()}.unknown(), 3);
  const Vocabulary vocabulary{numbers(), numbers()};
  const Hash hash{.buckets = 9, .seed = 1};
  same(std::tuple(hash.buckets, hash.seed), std::tuple(9L, 1U));
  for (const Encoder& encoder : {Encoder{vocabulary}, Encoder{hash}}) {
    same(numbers().encode(encoder).format(), std::string_view{"i"});
    same(numbers().to(sim).encode(encoder, stream).length(), 3L);
  }

  static_assert(static_cast<int>(Reason::no_room) == 20);
  static_assert(static_cast<int>(Reason::no_decoder) == 21);
  const Loader loader{sim, {.encoders = {{"n", hash}}, .cache = true}};
  same(loader.read(Reader<Batch>::of({table()})).next().value().num_rows(), 3L);
  same(loader.read(Reader<Batch>::of({table()}), 1, {}).next().value().num_rows(), 3L);
  const Loader::Source nothing = [] { return std::optional<Batch>{}; };
  ArrowSchema schema{};
  table().export_schema(&schema);
  expect(!Loader{sim}.read(&schema, nothing).next());
  table().export_schema(&schema);
  expect(!Loader{sim}
              .read(&schema, nothing, 1, {}, PassOptions{.window = 9, .first_window = 1})
              .next());
}

}  // namespace surface
