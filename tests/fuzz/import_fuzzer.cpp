/// This fuzzer imports damaged arrays, formats and metadata on the simulator, where the bounds of
/// every allocation are known. Whatever comes, nock must refuse it or handle it, and release it
/// once.
#include <fuzzer/FuzzedDataProvider.h>

#include <bit>
#include <cstdlib>
#include <deque>

#include "nock/nock.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void list_nodes(HostArray& array, std::vector<HostArray*>& out) {
  out.push_back(&array);
  for (HostArray& child : array.children) list_nodes(child, out);
  for (HostArray& values : array.dictionary) list_nodes(values, out);
}

int64_t any_number(FuzzedDataProvider& data) {
  return data.ConsumeBool() ? data.ConsumeIntegralInRange<int64_t>(-2, 600)
                            : data.ConsumeIntegral<int64_t>();
}

void damage(HostArray& node, FuzzedDataProvider& data) {
  const auto choice = data.ConsumeIntegralInRange(0, 7);
  if (choice == 0) node.length = any_number(data);
  if (choice == 1) node.offset = any_number(data);
  if (choice == 2) node.null_count = any_number(data);
  if (choice == 3) node.format = data.ConsumeRandomLengthString(16);
  if (choice == 4) node.buffers.resize(data.ConsumeIntegralInRange<std::size_t>(0, 7));
  if (choice < 5 || node.buffers.empty()) return;
  Bytes& buffer =
      node.buffers[data.ConsumeIntegralInRange<std::size_t>(0, node.buffers.size() - 1)];
  if (buffer.empty()) return;
  buffer[data.ConsumeIntegralInRange<std::size_t>(0, buffer.size() - 1)] =
      std::byte{data.ConsumeIntegral<std::uint8_t>()};
}

/// Metadata carries no size, so no consumer can survive lengths that overrun it. These do not.
std::string metadata_from(FuzzedDataProvider& data) {
  std::string out;
  const auto put = [&](std::int32_t count) {
    out.append(reinterpret_cast<const char*>(&count), 4);
  };
  const std::int32_t pairs = data.ConsumeIntegralInRange(-1, 3);
  put(pairs);
  for (std::int32_t i = 0; i < 2 * pairs; ++i) {
    const auto choice = data.ConsumeIntegralInRange(0, 20);
    const std::string text =
        choice == 2 ? "ARROW:extension:name" : data.ConsumeRandomLengthString(8);
    put(choice == 0 ? -1 : choice == 1 ? INT32_MAX : static_cast<std::int32_t>(text.size()));
    out += text;
  }
  return out;
}

/// Points the structs at copies of their buffers on the device.
void move_buffers(const HostArray& source, ArrowArray& array, Device device,
                  std::deque<Column>& held) {
  for (std::size_t i = 0; i < source.buffers.size(); ++i) {
    // It writes whole blocks, so that no run depends on what an earlier one left in the pool.
    Bytes padded = source.buffers[i];
    if (padded.empty()) continue;
    padded.resize(std::bit_ceil(std::max<std::size_t>(padded.size(), 512)));
    held.push_back(column_of({"C", std::ssize(padded), {{}, padded}}).to(device));
    array.buffers[i] = held.back().address();
  }
  for (std::size_t i = 0; i < source.children.size(); ++i)
    move_buffers(source.children[i], *array.children[i], device, held);
  if (array.dictionary) move_buffers(source.dictionary[0], *array.dictionary, device, held);
}

template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const InvalidArray&) {
    return false;
  } catch (const Unsupported&) {
    return false;
  } catch (const OutOfMemory&) {
    return false;
  }
}

void exercise(const Column& column, const std::string& metadata) {
  const bool copies = succeeds([&] { std::ignore = column.to(Device::cpu()); });
  // The preset refuses many types, so its layouts are also asked for alone.
  for (const Layouts& layouts : {Layouts::cudf(), Layouts{false, true, false, false, false}})
    succeeds([&] { column.slice(1, 5).to({}, {}, {.layouts = layouts}).synchronize(); });
  succeeds([&] { std::ignore = column.to_tensor({DType::float64, 0}).address(); });
  succeeds([&] { std::ignore = column.ragged({.fill = 0}).values.address(); });
  succeeds([&] { std::ignore = column.padded({.length = 3, .truncate = true}).values.address(); });
  if (!succeeds([&] { std::ignore = column.to({}, {}, {.validate = Validate::full}); })) return;
  // What is valid can be copied, and its copy is valid too.
  require(copies);
  Exported back;
  column.to(Device::cpu())
      .to({}, {}, {.validate = Validate::full})
      .export_to(&back.schema, &back.array);
  require(metadata == std::string_view{back.schema.metadata, metadata.size()});
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  FuzzedDataProvider data{bytes, size};
  RandomArrays random{data.ConsumeIntegral<std::uint16_t>()};
  HostArray source = random.array(random.type(2), random.between(0, 12));
  std::vector<HostArray*> nodes;
  list_nodes(source, nodes);
  for (int left = data.ConsumeIntegralInRange(0, 4); left > 0; --left) {
    damage(*nodes[data.ConsumeIntegralInRange<std::size_t>(0, nodes.size() - 1)], data);
  }
  const std::string metadata = metadata_from(data);

  const Device device = Device::named("sim");
  std::atomic<int> releases = 0;
  std::deque<Column> held;
  Exported exported{source, &releases};
  exported.schema.metadata = metadata.data();
  exported.array.device_type = device.type();
  exported.array.device_id = device.id();
  move_buffers(source, exported.array.array, device, held);
  std::optional<Column> column;
  if (succeeds([&] { column = exported.import<Column>(); })) exercise(*column, metadata);
  column.reset();
  // Unpinning the ring each time would take longer than all the rest.
  while (releases == 0) std::ignore = column_of(counting(1)).to(device);
  require(releases == 1);
  return 0;
}

}  // namespace nock::test
