/// An Arrow array goes to the best device, on to a consumer there, and back.
#include <array>
#include <cstdint>
#include <iostream>
#include <nock/nock.hpp>

namespace {

constexpr std::array<std::int64_t, 4> values{3, 1, 4, 1};

/// Stands in for any Arrow library's export.
void produce(ArrowSchema& schema, ArrowArray& array) {
  static std::array<const void*, 2> buffers{nullptr, values.data()};
  schema.format = "l";
  schema.release = [](ArrowSchema* self) { self->release = nullptr; };
  array.length = values.size();
  array.n_buffers = buffers.size();
  array.buffers = buffers.data();
  array.release = [](ArrowArray* self) { self->release = nullptr; };
}

}  // namespace

int main() try {
  ArrowSchema schema{};
  ArrowArray array{};
  produce(schema, array);

  const nock::Stream stream{nock::Device::best()};
  const auto host = nock::Column::import(&schema, &array);  // Takes ownership, even on failure.
  const auto column = host.to(stream.device(), stream);     // Returns once the copy is queued.
  ArrowDeviceArray shared{};
  column.export_to(&schema, &shared);  // No copy, and no wait on the host.
  std::cout << column.receipt().bytes_to_device << " bytes went to " << column.device().name()
            << '\n';

  nock::Column::import(&schema, &shared).to(nock::Device::cpu()).export_to(nullptr, &array);
  const bool same = static_cast<const std::int64_t*>(array.buffers[1])[2] == values[2];
  array.release(&array);
  return same ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
