#include "ipc/import.hpp"

#include <unistd.h>

#include "cdata/wrap.hpp"
#include "ipc/export.hpp"
#include "ipc/metadata.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {
namespace {

/// In this order, so that the memory is closed before its owner may free it.
struct Borrowed {
  Ticket ticket;
  std::unique_ptr<Ipc::Memory> memory = {};
};

void await_contents(const Descriptor& descriptor, const Ticket& ticket, Ipc& ipc,
                    Patience patience) {
  const auto event = ipc.open_event(descriptor.event);
  HostWait wait{"the owner of a share to finish writing it", patience};
  while (!event->is_done()) {
    ticket.require_living_owner();
    wait.pause();
  }
}

DeviceArrayPtr borrow(const Descriptor& descriptor, Patience patience) {
  const auto borrowed = std::make_shared<Borrowed>(Borrowed{Ticket::claim(descriptor)});
  const Ticket& ticket = borrowed->ticket;
  const ResolvedDevice location =
      ResolvedDevice::of(device_with(descriptor.device_type, descriptor.device));
  Ipc* ipc = location.require_backend().ipc();
  if (!ipc || descriptor.bytes < 0) throw_altered();
  try {
    await_contents(descriptor, ticket, *ipc, patience);
    if (descriptor.bytes > 0) borrowed->memory = ipc->open_memory(descriptor.memory);
  } catch (const DeviceError&) {
    // The likeliest cause, and the clearer error.
    ticket.require_living_owner();
    throw;
  }
  // A dead owner's event may pass for one that has fired.
  ticket.require_living_owner();

  const std::byte* base = borrowed->memory ? borrowed->memory->data : nullptr;
  const Outline outline{ticket.outline(), {base, static_cast<std::size_t>(descriptor.bytes)}};
  return import_array(outline.field(),
                      as_arrow(outline.buffers(), location.device, [borrowed] {}).array,
                      Root::batch, {}, [&ticket] { ticket.require_living_owner(); });
}

}  // namespace

ArrayResult open_descriptor(std::span<const std::byte> bytes, Patience patience) {
  const Meter meter;
  const Descriptor descriptor = Descriptor::parse(bytes);
  ArrayResult out{descriptor.ticket.process == getpid() ? IpcExport::open_own(descriptor)
                                                        : borrow(descriptor, patience)};
  meter.read_into(out.receipt);
  return out;
}

}  // namespace nock::detail
