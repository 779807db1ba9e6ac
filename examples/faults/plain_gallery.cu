/// Commits the faults of "gallery.cu" in plain CUDA, with no header of nock's, and checks nothing.
/// Run it as `nock run -- plain_gallery FAULT`, or without arguments to list the faults.
#include <array>
#include <iostream>
#include <string_view>

#include "kernels.cuh"

namespace {

constexpr std::size_t bytes = count * sizeof(int);

/// The program that each fault spoils: `out` is to be twice `in`.
struct Doubling {
  explicit Doubling(int filled = count) {
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, multiples_of(1, filled).data(), filled * sizeof(int), cudaMemcpyDefault);
  }
  ~Doubling() {
    cudaFree(in);
    cudaFree(out);
  }
  Doubling(const Doubling&) = delete;
  Doubling& operator=(const Doubling&) = delete;

  int* in = nullptr;
  int* out = nullptr;
};

template <auto Kernel, int BlockSize = threads, int Filled = count>
void doubling_with() {
  const Doubling doubling{Filled};
  Kernel<<<blocks, BlockSize>>>(doubling.in, doubling.out, count);
}

void allocate_and_forget(std::size_t size) {
  void* memory = nullptr;
  cudaMalloc(&memory, size);
}

void use_after_free() {
  const Doubling doubling;
  int* stale = nullptr;
  cudaMallocAsync(&stale, bytes, nullptr);
  cudaFreeAsync(stale, nullptr);
  twice<<<1, threads>>>(doubling.in, stale, count);
}

void double_free() {
  const Doubling doubling;
  cudaFree(doubling.out);
}

void precision_loss() {
  const Doubling doubling;
  sum_in_float<<<1, 1>>>(doubling.in, reinterpret_cast<float*>(doubling.out), 100'000);
}

struct Fault {
  std::string_view name;
  void (*commit)();
};

constexpr auto faults = std::to_array<Fault>({
    {"none", doubling_with<twice>},
    {"allocation-failure", [] { allocate_and_forget(std::size_t{1} << 50U); }},
    {"bad-launch-configuration", doubling_with<twice, 2048>},
    {"overrun-read", doubling_with<twice_reading_on>},
    {"overrun-write", doubling_with<twice_writing_on>},
    {"far-out-of-bounds", doubling_with<twice_far_away>},
    {"copy-past-the-end", doubling_with<twice, threads, count + 1>},
    {"use-after-free", use_after_free},
    {"double-free", double_free},
    {"leak", [] { allocate_and_forget(1000); }},
    {"shared-memory-race", doubling_with<twice_without_barrier>},
    {"uninitialised-read", doubling_with<twice, threads, count - 1>},
    {"misused-barrier", doubling_with<twice_with_wrong_mask>},
    {"wrong-index", doubling_with<twice_from_first_block>},
    {"precision-loss", precision_loss},
});

}  // namespace

int main(int argc, char** argv) {
  for (const Fault& fault : faults) {
    if (argc != 2) std::cout << fault.name << '\n';
    if (argc != 2 || fault.name != argv[1]) continue;
    fault.commit();
    return 0;
  }
  return argc == 1 ? 0 : 2;
}
