#include "kernels/host_block.hpp"

#include <array>

#include "kernels/bodies.hpp"

namespace nock::detail {

namespace {

template <class Args>
[[gnu::noinline]] void run(const KernelLaunch& launch, int64_t index, HostMemory memory) {
  static_assert(requires { sizeof(Args); }, "Include this kernel's body in kernels/bodies.hpp");
  // The block gets the end of the array, so that AddressSanitizer sees an overrun.
  alignas(16) std::array<std::byte, max_shared_bytes> shared;  // NOLINT(*-member-init)
  const int64_t unused = max_shared_bytes - round_up(launch.grid.shared_bytes, 16);
  HostBlock<block_threads<Args>> block{index, shared.data() + unused, memory};
  run_block(load<Args>(launch.args.data(), 0), block);
}

}  // namespace

void run_block_on_host(const KernelLaunch& launch, int64_t index, HostMemory memory) {
  switch (launch.kernel.id) {
#define NOCK_RUN(name, Args, threads, resident) \
  case KernelId::name: return run<Args>(launch, index, memory);
    NOCK_KERNELS(NOCK_RUN)
#undef NOCK_RUN
  }
}

}  // namespace nock::detail
