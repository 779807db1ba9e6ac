/// Handles CUDA's IPC of memory, which refuses the mappings that guarded buffers are made of.
///
/// A mapping can cross as a file descriptor instead. So a guarded buffer's handle is one of ours,
/// and names a socket on which the exporter hands that descriptor out.
#include <sys/socket.h>
#include <sys/un.h>

#include <bit>
#include <cstring>
#include <thread>

#include "base/strings.hpp"
#include "handlers.hpp"
#include "session.hpp"

namespace nock::run {
namespace {

using detail::cuda::Driver;

struct Handle {
  static constexpr std::array<char, 16> ours{"nock run handle"};

  std::array<char, 16> mark = ours;
  Word process = 0;
  Word address = 0;
  Word mapped_bytes = 0;
  Word offset = 0;
  std::array<Word, 2> unused = {};
};

struct Descriptor {
  explicit Descriptor(int number) noexcept : number(number) {}
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number;
};

/// A message of one byte, with room for a descriptor.
struct Envelope {
  char byte = 0;
  iovec content{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &content, 1, control.data(), control.size(), 0};
};

/// Calls `bind` or `connect` with the address of a process's socket.
template <class Join>
bool join(Join action, int socket, Word process) {
  sockaddr_un address{AF_UNIX, {}};
  detail::str_cat(report_folder(), "/ipc.", process)
      .copy(address.sun_path, sizeof(address.sun_path) - 1);
  return action(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

void require(bool has_worked, const char* what) {
  if (!has_worked) throw Unsupported{detail::str_cat("IPC of a guarded buffer failed in ", what)};
}

class Exports {
 public:
  void add(Word address, int descriptor) {
    const detail::Lock lock{mutex_};
    descriptors_.erase(address);
    descriptors_.try_emplace(address, descriptor);
    if (listener_) return;
    Descriptor& listener = listener_.emplace(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    require(join(bind, listener.number, getpid()) && listen(listener.number, SOMAXCONN) == 0,
            "bind");
    std::thread{[this, number = listener.number] { serve(number); }}.detach();
  }

  void remove(Word address) {
    const detail::Lock lock{mutex_};
    descriptors_.erase(address);
  }

 private:
  void serve(int listener) {
    for (;;) {
      const Descriptor peer{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
      if (peer.number < 0 && errno != EINTR && errno != ECONNABORTED) return;
      Word address = 0;
      if (TEMP_FAILURE_RETRY(recv(peer.number, &address, sizeof(address), 0)) <= 0) continue;
      const detail::Lock lock{mutex_};
      const auto found = descriptors_.find(address);
      if (found == descriptors_.end()) continue;
      Envelope envelope;
      cmsghdr* header = CMSG_FIRSTHDR(&envelope.message);
      header->cmsg_len = CMSG_LEN(sizeof(int));
      header->cmsg_level = SOL_SOCKET;
      header->cmsg_type = SCM_RIGHTS;
      std::memcpy(CMSG_DATA(header), &found->second.number, sizeof(int));
      sendmsg(peer.number, &envelope.message, MSG_NOSIGNAL);
    }
  }

  std::mutex mutex_;
  std::optional<Descriptor> listener_;
  std::map<Word, Descriptor> descriptors_;
};

/// Returns the exporter's descriptor, or -1 if the buffer or its process is gone.
int fetch_descriptor(const Handle& handle) {
  const Descriptor peer{socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
  Envelope envelope;
  int descriptor = -1;
  if (join(connect, peer.number, handle.process) &&
      send(peer.number, &handle.address, sizeof(handle.address), MSG_NOSIGNAL) > 0 &&
      TEMP_FAILURE_RETRY(recvmsg(peer.number, &envelope.message, MSG_CMSG_CLOEXEC)) > 0) {
    if (const cmsghdr* header = CMSG_FIRSTHDR(&envelope.message))
      std::memcpy(&descriptor, CMSG_DATA(header), sizeof(int));
  }
  return descriptor;
}

/// Another process's buffer, mapped between two guard pages.
class Import {
 public:
  Import(const Handle& handle, int descriptor) : handle_(handle) {
    const Driver& driver = Driver::get();
    CUmemGenericAllocationHandle memory = 0;
    CUdevice gpu = 0;
    driver.check(driver.cuCtxGetDevice(&gpu), "cuCtxGetDevice");
    driver.check(NOCK_DRIVER_FUNCTION(cuMemImportFromShareableHandle)(
                     // NOLINTNEXTLINE(performance-no-int-to-ptr)
                     &memory, reinterpret_cast<void*>(Word(descriptor)),
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR),
                 "cuMemImportFromShareableHandle");
    const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, gpu},
                                 CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUresult result = driver.cuMemAddressReserve(&reserved_, reserved_bytes(), 0, 0, 0);
    if (result == CUDA_SUCCESS)
      result = driver.cuMemMap(mapping(), handle.mapped_bytes, 0, memory, 0);
    if (result == CUDA_SUCCESS)
      result = driver.cuMemSetAccess(mapping(), handle.mapped_bytes, &access, 1);
    driver.cuMemRelease(memory);
    if (result != CUDA_SUCCESS) unmap();
    driver.check(result, "mapping another process's buffer");
  }

  [[nodiscard]] CUdeviceptr address() const noexcept { return mapping() + handle_.offset; }
  void unmap() const {
    Driver::get().cuMemUnmap(mapping(), handle_.mapped_bytes);
    Driver::get().cuMemAddressFree(reserved_, reserved_bytes());
  }

 private:
  static constexpr Word page_bytes = 2 * detail::mib;

  [[nodiscard]] CUdeviceptr mapping() const noexcept { return reserved_ + page_bytes; }
  [[nodiscard]] Word reserved_bytes() const noexcept {
    return handle_.mapped_bytes + (2 * page_bytes);
  }

  Handle handle_;
  CUdeviceptr reserved_ = 0;
};

struct Imports {
  std::mutex mutex;
  std::map<CUdeviceptr, Import> by_address;
};

/// How a struct is passed differs between processors, so this lets the compiler find the handle.
constinit thread_local Handle given_handle;
CUresult keep_handle(CUdeviceptr* /*address*/, CUipcMemHandle handle, unsigned /*flags*/) {
  given_handle = std::bit_cast<Handle>(handle);
  return CUDA_SUCCESS;
}

}  // namespace

void export_memory(Call& call) {
  auto* out = call.argument<CUipcMemHandle*>(0);
  if (!out || !Session::has_started()) return;
  const auto retain = NOCK_DRIVER_FUNCTION(cuMemRetainAllocationHandle);
  const auto share = NOCK_DRIVER_FUNCTION(cuMemExportToShareableHandle);
  const Session::Locked session;
  const BufferPtr buffer = session->near(call.argument<Word>(1));
  if (!buffer || buffer->is_freed() || !buffer->is_guarded()) return;
  const Driver& driver = Driver::get();
  std::byte* mapping = buffer->backing->data();
  CUmemGenericAllocationHandle memory = 0;
  int descriptor = -1;
  driver.check(retain(&memory, mapping), "cuMemRetainAllocationHandle");
  const CUresult result = share(&descriptor, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  driver.cuMemRelease(memory);
  driver.check(result, "cuMemExportToShareableHandle");
  const Handle handle{.process = Word(getpid()),
                      .address = reinterpret_cast<Word>(buffer->data),
                      .mapped_bytes = Word(buffer->held_bytes()),
                      .offset = Word(buffer->data - mapping)};
  detail::immortal<Exports>().add(handle.address, descriptor);
  *out = std::bit_cast<CUipcMemHandle>(handle);
  call.answer(CUDA_SUCCESS);
  warn("memory was exported for IPC, and only processes under this run can open it");
}

void withdraw_export(Word address) { detail::immortal<Exports>().remove(address); }

void open_memory(Call& call) {
  call.pass_to(reinterpret_cast<void*>(keep_handle));
  const Handle handle = given_handle;
  auto* out = call.argument<CUdeviceptr*>(0);
  if (handle.mark != Handle::ours || !out || !Session::current_context()) {
    if (call.forward()) warn("memory that was opened for IPC is not guarded");
    return;
  }
  const Unseen unseen;
  const Descriptor descriptor{fetch_descriptor(handle)};
  // The driver then refuses the handle, as it does any that is stale.
  if (descriptor.number < 0) return;
  const Import mapped{handle, descriptor.number};
  auto& [mutex, by_address] = detail::immortal<Imports>();
  const detail::Lock lock{mutex};
  *out = by_address.emplace(mapped.address(), mapped).first->first;
  call.answer(CUDA_SUCCESS);
  warn("memory that was opened for IPC has guard pages, but only its owner checks its canaries");
}

void close_memory(Call& call) {
  auto& [mutex, by_address] = detail::immortal<Imports>();
  std::unique_lock lock{mutex};
  const auto mapped = by_address.extract(call.argument<CUdeviceptr>(0));
  lock.unlock();
  if (!mapped) return;
  const Unseen unseen;
  call.answer(Driver::get().cuCtxSynchronize());
  mapped.mapped().unmap();
}

}  // namespace nock::run
