/// Commits one fault while one layer of checks listens, and prints what that layer said. Run it as
/// `fault_gallery FAULT LAYER`, or without arguments to list the faults.
#include <algorithm>
#include <iostream>
#include <nock/cuda.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "kernels.cuh"

namespace {

/// Prints the errors that one layer of checks finds, and drops those of the other layers.
class Listener {
 public:
  explicit Listener(std::string layer) : layer_(std::move(layer)) {}

  void api(const nock::Status& status) const { hear(layer_ == "api" || checks_memory(), status); }
  void launch(const nock::Status& status) const { hear(layer_ == "launch", status); }
  /// Canary and guard mode report through the execution check.
  void execution() const { hear(layer_ == "execution" || checks_memory(), nock::finish_device()); }

  template <class Actual, class Expected>
  void comparison(const Actual& actual, const Expected& expected) const {
    execution();
    if (layer_ != "comparison") return;
    const nock::Comparison result = nock::compare(actual, expected, {.relative = 1e-6});
    if (!result.equal()) std::cout << "caught: " << result.report() << '\n';
  }

 private:
  [[nodiscard]] bool checks_memory() const { return layer_ == "canary" || layer_ == "guard"; }
  static void hear(bool is_listening, const nock::Status& status) {
    if (is_listening && !status.ok()) std::cout << "caught: " << status.error()->what() << '\n';
  }

  std::string layer_;
};

/// The program that each fault spoils: `out` is to be twice `in`.
struct Doubling {
  explicit Doubling(int filled = count) {
    nock::copy(in.span().subspan(0, filled), multiples_of(1, filled));
  }

  nock::DeviceBuffer<int> in{count, {.name = "in"}};
  nock::DeviceBuffer<int> out{count, {.name = "out"}};
};

/// This is a macro because a checked launch takes the kernel's name from the source text.
#define DOUBLING_WITH(kernel, block_size, filled)                                              \
  [](const Listener& listener) {                                                               \
    Doubling it{filled};                                                                       \
    listener.launch(                                                                           \
        NOCK_LAUNCH_STATUS(kernel, {blocks, block_size}, it.in.data(), it.out.data(), count)); \
    listener.comparison(it.out, multiples_of(2));                                              \
  }

void allocation_failure(const Listener& listener) {
  constexpr std::size_t bytes = std::size_t{1} << 50U;
  void* memory = nullptr;
  listener.api(NOCK_STATUS(cudaMalloc(&memory, bytes), {.buffer = "everything", .bytes = bytes}));
}

void copy_past_the_end(const Listener& listener) {
  Doubling doubling;
  const std::vector<int> values = multiples_of(1, count + 1);
  const std::size_t bytes = values.size() * sizeof(int);
  listener.api(
      NOCK_STATUS(cudaMemcpy(doubling.in.data(), values.data(), bytes, cudaMemcpyDefault)));
  listener.execution();
}

void use_after_free(const Listener& listener) {
  Doubling doubling;
  int* stale = doubling.out.data();
  doubling.out.reset();
  listener.launch(NOCK_LAUNCH_STATUS(twice, {1, threads}, doubling.in.data(), stale, count));
  listener.execution();
}

void double_free(const Listener& listener) {
  void* memory = nock::allocate(1000, {.name = "twice freed"});
  nock::deallocate(memory);
  try {
    nock::deallocate(memory);
  } catch (const nock::MemoryFault&) {
    listener.api(nock::Status::of_current_exception());
  }
}

void write_to_shared_batch(const Listener& listener) {
  const std::vector<int> values = multiples_of(1);
  const auto on_host = nock::Column::wrap(
      {.format = "i", .length = count, .buffers = {nullptr, values.data()}, .name = "shared"},
      nock::Device::cpu(), {}, [] {});
  const nock::Column shared = on_host.to(nock::Device::named("cuda"));
  auto* address = static_cast<int*>(const_cast<void*>(shared.address()));
  listener.launch(NOCK_LAUNCH_STATUS(twice, {blocks, threads}, address, address, count));
  listener.comparison(shared, on_host);
}

void precision_loss(const Listener& listener) {
  Doubling doubling;
  nock::DeviceBuffer<float> sum{1, {.name = "sum"}};
  constexpr int terms = 100'000;
  listener.launch(NOCK_LAUNCH_STATUS(sum_in_float, {1, 1}, doubling.in.data(), sum.data(), terms));
  listener.comparison(sum, std::vector{static_cast<float>(0.5 * terms * (terms - 1))});
}

struct Fault {
  std::string_view name;
  void (*commit)(const Listener&);
};

constexpr auto faults = std::to_array<Fault>({
    {"none", DOUBLING_WITH(twice, threads, count)},
    {"allocation-failure", allocation_failure},
    {"bad-launch-configuration", DOUBLING_WITH(twice, 2048, count)},
    {"overrun-read", DOUBLING_WITH(twice_reading_on, threads, count)},
    {"overrun-write", DOUBLING_WITH(twice_writing_on, threads, count)},
    {"far-out-of-bounds", DOUBLING_WITH(twice_far_away, threads, count)},
    {"copy-past-the-end", copy_past_the_end},
    {"use-after-free", use_after_free},
    {"double-free", double_free},
    {"leak", [](const Listener&) { std::ignore = nock::allocate(1000, {.name = "forgotten"}); }},
    {"shared-memory-race", DOUBLING_WITH(twice_without_barrier, threads, count)},
    {"uninitialised-read", DOUBLING_WITH(twice, threads, count - 1)},
    {"misused-barrier", DOUBLING_WITH(twice_with_wrong_mask, threads, count)},
    {"write-to-shared-batch", write_to_shared_batch},
    {"wrong-index", DOUBLING_WITH(twice_from_first_block, threads, count)},
    {"precision-loss", precision_loss},
});

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  for (const Fault& fault : faults) {
    if (arguments.size() != 2) std::cout << fault.name << '\n';
    if (arguments.size() != 2 || fault.name != arguments[0]) continue;
    fault.commit(Listener{arguments[1]});
    return 0;
  }
  return arguments.empty() ? 0 : 2;
} catch (const nock::DeviceLost& error) {
  // Whichever layer listens, a lost device has no result to compare.
  std::cout << "ended: " << error.what() << '\n';
  return 0;
} catch (const nock::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
