/// The C function that registers callbacks for a device without a backend.
#include <cerrno>
#include <system_error>

#include "api/c/boundary.hpp"
#include "base/strings.hpp"

using namespace nock;
using namespace nock::c;

namespace {

void check(int code, const char* callback, Device device) {
  if (code == 0) return;
  throw DeviceError{detail::str_cat("the ", callback, " callback for ", device.name(),
                                    " failed: ", std::generic_category().message(code)),
                    code};
}

}  // namespace

nock_status nock_set_device_callbacks(ArrowDeviceType type,
                                      const nock_device_callbacks* callbacks) {
  return guarded([&] {
    if (!callbacks) return set_device_callbacks(type, {});
    const nock_device_callbacks own = read_sized(callbacks);
    if (!own.wait || !own.read) throw InvalidArgument{"both callbacks are needed"};
    const auto wait = [own](Device device, void* event, std::chrono::duration<double> timeout) {
      const int code = own.wait(own.context, device.id(), event, timeout.count());
      if (code != ETIMEDOUT) check(code, "wait", device);
      return code == 0;
    };
    const auto read = [own](Device device, const void* buffer, int64_t offset,
                            std::span<std::byte> out) {
      check(own.read(own.context, device.id(), buffer, offset, std::ssize(out), out.data()), "read",
            device);
    };
    set_device_callbacks(type, {wait, read});
  });
}
