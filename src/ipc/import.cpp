#include "ipc/import.hpp"

#include <unistd.h>

#include "cdata/import.hpp"
#include "cdata/wrap.hpp"
#include "ipc/export.hpp"
#include "ipc/metadata.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {
namespace {

/// What an importer holds. The members are in this order so that the memory is closed before the
/// lock is dropped and the owner may free it.
struct IpcImport {
  IpcLockFile lock_file;
  std::unique_ptr<Ipc::Mapping> memory = {};
};

void await_contents(const IpcDescriptor& descriptor, const IpcLockFile& lock_file, Ipc& ipc,
                    Patience patience) {
  const auto event = ipc.open_event(descriptor.event);
  HostWait wait{"the owner of a share to finish writing it", patience};
  while (!event->is_done()) {
    lock_file.require_living_owner();
    wait.pause();
  }
}

DeviceArrayPtr open_remote(const IpcDescriptor& descriptor, Patience patience) {
  const auto imported = std::make_shared<IpcImport>(IpcImport{IpcLockFile::claim(descriptor)});
  const IpcLockFile& lock_file = imported->lock_file;
  const ResolvedDevice location =
      ResolvedDevice::of(device_with(descriptor.device_type, descriptor.device));
  Ipc* ipc = location.require_backend().ipc();
  if (!ipc || descriptor.bytes < 0) throw_altered();
  try {
    await_contents(descriptor, lock_file, *ipc, patience);
    if (descriptor.bytes > 0) imported->memory = ipc->open_memory(descriptor.memory);
  } catch (const DeviceError&) {
    // A dead owner is the likeliest cause, and gives the clearer error.
    lock_file.require_living_owner();
    throw;
  }
  // A dead owner's event may pass for one that has fired.
  lock_file.require_living_owner();

  const std::byte* base = imported->memory ? imported->memory->data : nullptr;
  const IpcMetadata metadata{lock_file.metadata(),
                             {base, static_cast<std::size_t>(descriptor.bytes)}};
  return import_array(metadata.field(),
                      as_arrow(metadata.buffers(), location.device, [imported] {}).array,
                      Root::batch, {}, [&lock_file] { lock_file.require_living_owner(); });
}

}  // namespace

ArrayResult open_descriptor(std::span<const std::byte> bytes, Patience patience) {
  const Meter meter;
  const IpcDescriptor descriptor = IpcDescriptor::parse(bytes);
  ArrayResult out{descriptor.lock_file.process == getpid() ? IpcExport::open_own(descriptor)
                                                           : open_remote(descriptor, patience)};
  meter.read_into(out.receipt);
  return out;
}

}  // namespace nock::detail
