#include "cpu/cpu_backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/job.hpp"
#include "base/strings.hpp"
#include "kernels/host_block.hpp"

namespace nock::detail {
namespace {

constexpr int64_t huge_page = 2 * mib;

/// The CPU's work is done when a call returns, so its streams and events have no state.
class CpuBackend final : public Backend, private Kernels {
 public:
  CpuBackend() : Backend(Device::cpu(), "cpu") {}

  int64_t capacity(Space /*space*/) override { return host_memory_bytes(); }

  std::byte* allocate(Space /*space*/, int64_t bytes) override {
    const auto size = static_cast<std::size_t>(round_up(bytes, buffer_alignment));
    if (bytes < huge_page)
      return static_cast<std::byte*>(std::aligned_alloc(buffer_alignment, size));
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    // Huge pages halve the cost of first touching the memory. The kernel is free to refuse them.
    static_cast<void>(madvise(memory, size, MADV_HUGEPAGE));
    return static_cast<std::byte*>(memory);
  }

  void free(Space /*space*/, std::byte* memory, int64_t bytes) override {
    if (bytes < huge_page) return std::free(memory);  // NOLINT(*-no-malloc)
    if (munmap(memory, static_cast<std::size_t>(round_up(bytes, buffer_alignment))) == 0) return;
    const int code = errno;
    throw DeviceError{str_cat("munmap of ", size_text(bytes), " failed"), code};
  }

  PointerAttributes locate(const void* /*address*/) override { return {}; }
  Kernels* kernels() noexcept override { return this; }

  StreamHandle create_stream() override { return this; }
  void destroy_stream(StreamHandle /*stream*/) override {}
  bool is_capturing(StreamHandle /*stream*/) override { return false; }
  EventHandle create_event() override { return this; }
  void destroy_event(EventHandle /*event*/) override {}
  void record(EventHandle /*event*/, StreamHandle /*stream*/) override {}
  void record_all(EventHandle /*event*/) override {}
  bool is_done(EventHandle /*event*/) override { return true; }
  void wait(StreamHandle /*stream*/, EventHandle /*event*/) override {}

  void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle /*stream*/) override {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
  }

  void launch(const KernelLaunch& launch, StreamHandle /*stream*/) override {
    parallel_for(launch.grid.blocks, [&](int64_t block) { run_block_on_host(launch, block); });
  }
};

class CpuPlatform final : public Platform {
 public:
  int count() override { return 1; }
  int current() override { return 0; }
  Backend& backend(int /*index*/) override { return backend_; }

 private:
  Backend& backend_ = Backend::start(std::make_unique<CpuBackend>());
};

}  // namespace

Platform& cpu_platform() { return immortal<CpuPlatform>(); }

int64_t host_memory_bytes() noexcept {
  static const int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace nock::detail
