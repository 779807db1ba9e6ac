#include "ipc/descriptor.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/strings.hpp"

namespace nock::detail {
namespace {

IpcDescriptor of_this_host() {
  IpcDescriptor here;
  const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
  if (file < 0) throw_system_error("reading the host's boot id");
  const bool has_read = read(file, here.host.data(), here.host.size()) > 0;
  close(file);
  struct stat processes{};
  if (!has_read || stat("/proc/self/ns/pid", &processes) != 0)
    throw_system_error("identifying the host");
  here.process_namespace = processes.st_ino;
  return here;
}

}  // namespace

IpcDescriptor IpcDescriptor::create() {
  IpcDescriptor made = of_this_host();
  if (getentropy(made.token.data(), sizeof made.token) != 0) throw_system_error("getentropy");
  return made;
}

IpcDescriptor IpcDescriptor::parse(std::span<const std::byte> bytes) {
  const IpcDescriptor here = of_this_host();
  IpcDescriptor given{.magic = {}};
  std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof given),
              reinterpret_cast<std::byte*>(&given));
  if (given.magic != here.magic)
    throw InvalidArgument{"these bytes are not the descriptor of a share"};
  if (given.version != current_version) {
    throw Unsupported{str_cat("the descriptor is of version ", given.version,
                              ", and this nock knows only version ", current_version)};
  }
  if (bytes.size() != sizeof given) {
    throw InvalidArgument{
        str_cat("a descriptor has ", sizeof given, " bytes, but this one has ", bytes.size())};
  }
  if (given.host != here.host || given.process_namespace != here.process_namespace) {
    throw DeviceUnavailable{str_cat(
        "the descriptor is from ",
        given.host != here.host ? "another host, or from before a restart" : "another container",
        ", and memory cannot be shared that far; send the batch's bytes instead, as "
        "pickle.dumps(batch) gives them")};
  }
  return given;
}

std::string IpcDescriptor::lock_file_name() const {
  return str_cat("nock-share-", token[0], "-", token[1], ".");
}

}  // namespace nock::detail
