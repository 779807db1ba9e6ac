/// Times nock's uploads and downloads, beside the speed of the link and a plain copy of each
/// buffer.
#include <cuda_runtime_api.h>

#include <cstring>
#include <iostream>
#include <memory>

#include "by_nock.hpp"
#include "nock/dlpack_abi.h"
#include "timing.hpp"

namespace nock::bench {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

cudaStream_t native_stream() {
  static const Stream stream{Device::named("cuda")};
  return static_cast<cudaStream_t>(stream.native());
}

std::size_t bytes_of(const Shape& shape) {
  std::size_t bytes = 0;
  for (const auto buffer : rotation(shape).front().buffers()) bytes += buffer.size();
  return bytes;
}

/// Returns 1 GiB each of pinned and device memory, for timing the link.
std::pair<std::byte*, std::byte*> link_memory() {
  static const auto both = [] {
    constexpr std::size_t bytes = std::size_t{1} << 30U;
    void* pinned = nullptr;
    void* device = nullptr;
    check(cudaMallocHost(&pinned, bytes));
    check(cudaMalloc(&device, bytes));
    std::memset(pinned, 1, bytes);
    return std::pair{static_cast<std::byte*>(pinned), static_cast<std::byte*>(device)};
  }();
  return both;
}

Operation link(std::size_t bytes, bool up) {
  const auto memory = link_memory();
  return [=](std::size_t /*turn*/) {
    check(cudaMemcpyAsync(up ? memory.second : memory.first, up ? memory.first : memory.second,
                          bytes, cudaMemcpyDefault, native_stream()));
    check(cudaStreamSynchronize(native_stream()));
  };
}

/// Copies each buffer with `cudaMemcpyAsync`, in the best case: its destination exists already.
Operation plain(const Shape& shape, bool up, bool sliced) {
  std::vector<std::vector<std::span<const std::byte>>> tables;
  for (const Table& table : rotation(shape)) tables.push_back(table.buffers());
  return [=](std::size_t turn) {
    std::byte* device = link_memory().second;
    for (auto buffer : tables[turn % tables.size()]) {
      if (sliced) buffer = buffer.subspan(8 * slice_offset(turn), 8 * slice_rows);
      auto* host = const_cast<std::byte*>(buffer.data());
      check(cudaMemcpyAsync(up ? device : host, up ? host : device, buffer.size(),
                            cudaMemcpyDefault, native_stream()));
      device += buffer.size();
    }
    check(cudaStreamSynchronize(native_stream()));
  };
}

/// Waits for the batch, then exports a column and releases it. Since a consumer has seen the
/// memory, the next allocation pays for a collection.
void finish(const Batch& batch, Type type) {
  batch.synchronize();
  if (type == Type::int32 || type == Type::int64) {
    DLManagedTensorVersioned* tensor = batch.column(0).to_dlpack();
    return tensor->deleter(tensor);
  }
  ArrowDeviceArray array{};
  batch.column(0).export_to(nullptr, &array);
  array.array.release(&array.array);
}

Operation by_nock(const Shape& shape, bool up, bool sliced, int threads,
                  PoolLimits host_limits = {}) {
  set_copy_threads(threads);
  set_pool_limits(Device::cpu(), host_limits);
  const Device gpu = Device::named("cuda");
  std::vector<Batch> sources;
  for (const Table& table : rotation(shape)) sources.push_back(imported(table));
  if (!up) sources = {sources.front().to(gpu)};
  return [=](std::size_t turn) {
    const Batch& source = sources[turn % sources.size()];
    const Device to = up ? gpu : Device::cpu();
    finish(sliced ? source.slice(slice_offset(turn), slice_rows).to(to) : source.to(to),
           shape.type);
  };
}

void add(const std::string& work, const Shape& shape, bool up, bool sliced = false) {
  constexpr std::chrono::milliseconds idle{5};
  measure(work, "link",
          [=] { return link(sliced ? 8 * slice_rows * shape.columns : bytes_of(shape), up); });
  measure(work, "nock", [=] { return by_nock(shape, up, sliced, 0); });
  measure(work, "4 threads", [=] { return by_nock(shape, up, sliced, 4); });
  measure(work, "1 thread", [=] { return by_nock(shape, up, sliced, 1); });
  measure(work, "after idle", [=] { return by_nock(shape, up, sliced, 0); }, idle);
  if (!up)
    measure(work, "fresh pages", [=] { return by_nock(shape, up, sliced, 0, {.retain = 0}); });
  measure(work, "plain", [=] { return plain(shape, up, sliced); });
  measure(work, "plain, after idle", [=] { return plain(shape, up, sliced); }, idle);
}

}  // namespace
}  // namespace nock::bench

int main(int argc, char** argv) try {
  using namespace nock::bench;
  for (const Shape& shape : layouts()) add("upload " + shape.name, shape, true);
  add("upload " + small.name, small, true);
  for (const Shape& shape : {medium, wide, large}) {
    add("upload " + shape.name, shape, true);
    add("download " + shape.name, shape, false);
  }
  add(slice_name, large, true, true);
  run_all(argc, argv);
  std::cout << "Pinned by nock: " << nock::stats().staging_bytes / (1 << 20) << " MiB\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
