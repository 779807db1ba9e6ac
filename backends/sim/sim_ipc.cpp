#include "sim/sim_ipc.hpp"

#include <sys/mman.h>

#include "base/shared_file.hpp"
#include "sim/sim_backend.hpp"
#include "sim/sim_memory.hpp"
#include "types/element.hpp"

namespace nock::detail {
namespace {

constexpr const char* memory_file = "nock-sim";

struct MappedFile {
  explicit MappedFile(SharedFile opened) : file(std::move(opened)), bytes(file.size()) {
    void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor(), 0);
    if (address == MAP_FAILED) throw_system_error("mapping simulated memory");
    real = {static_cast<std::byte*>(address), [size = bytes](std::byte* it) { munmap(it, size); }};
  }

  [[nodiscard]] IpcHandle handle() const noexcept {
    IpcHandle out{};
    const SharedFile::Address address = file.address();
    std::memcpy(out.data(), &address, sizeof address);
    return out;
  }

  SharedFile file;
  int64_t bytes;
  std::shared_ptr<std::byte> real;
};

SharedFile open_file(const IpcHandle& handle) {
  auto file = SharedFile::open(load<SharedFile::Address>(handle.data(), 0), memory_file);
  if (!file) throw DeviceError{"the handle names nothing on a simulated device"};
  return std::move(*file);
}

class SharedMemory final : public Ipc::Mapping {
 public:
  SharedMemory(SimBackend& backend, SharedFile file)
      : backend_(backend), mapping_(std::move(file)) {
    handle = mapping_.handle();
    data = immortal<SimMemory>().adopt(backend, Space::device, mapping_.real, mapping_.bytes);
  }
  ~SharedMemory() override {
    backend_.clean_up([&] { backend_.free(Space::device, data, mapping_.bytes); });
  }

 private:
  SimBackend& backend_;
  MappedFile mapping_;
};

/// An event in a shared file of one byte, which is set when the event fires.
class SharedEvent final : public Ipc::Event {
 public:
  SharedEvent(SimBackend& backend, SharedFile file) : backend_(backend), mapping_(std::move(file)) {
    handle = mapping_.handle();
  }

  void record(StreamHandle stream) override {
    backend_.enqueue("record", stream,
                     [flag = mapping_.real] { std::atomic_ref{* flag} = std::byte{1}; });
  }
  bool is_done() override {
    backend_.begin_call("is_done");
    return std::atomic_ref{*mapping_.real}.load() != std::byte{};
  }

 private:
  SimBackend& backend_;
  MappedFile mapping_;
};

}  // namespace

std::unique_ptr<Ipc::Mapping> SimIpc::create_memory(int64_t bytes) {
  backend_.begin_call("create_memory");
  return std::make_unique<SharedMemory>(backend_, SharedFile::create(memory_file, bytes));
}

std::unique_ptr<Ipc::Event> SimIpc::create_event() {
  backend_.begin_call("create_event");
  return std::make_unique<SharedEvent>(backend_, SharedFile::create(memory_file, 1));
}

std::unique_ptr<Ipc::Mapping> SimIpc::open_memory(const IpcHandle& handle) {
  backend_.begin_call("open_memory");
  return std::make_unique<SharedMemory>(backend_, open_file(handle));
}

std::unique_ptr<Ipc::Event> SimIpc::open_event(const IpcHandle& handle) {
  backend_.begin_call("open_event");
  return std::make_unique<SharedEvent>(backend_, open_file(handle));
}

}  // namespace nock::detail
