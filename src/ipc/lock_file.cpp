#include "ipc/lock_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/process.hpp"
#include "base/strings.hpp"

namespace nock::detail {
namespace {

constexpr int64_t closed_at = 1;
constexpr int64_t descriptor_at = 2;
constexpr int64_t metadata_at = descriptor_at + sizeof(IpcDescriptor);

/// The owner holds a record lock, which a forked child does not inherit. Importers hold the other
/// kind, `flock`, of which one process can have several.
struct flock owners_lock() noexcept {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

IpcLockFile::IpcLockFile(SharedFile file, std::int32_t owner) noexcept
    : file_(std::move(file)), owner_(owner), fork_generation_(fork_generation()) {}

IpcLockFile::~IpcLockFile() {
  // Closing would not be enough if a forked child has the file too.
  if (file_.descriptor() >= 0 && belongs_to_this_process()) flock(file_.descriptor(), LOCK_UN);
}

IpcLockFile IpcLockFile::create(IpcDescriptor& descriptor, std::span<const std::byte> metadata) {
  SharedFile file = SharedFile::create(descriptor.lock_file_name(), metadata_at);
  descriptor.lock_file = file.address();
  file.write(descriptor_at, descriptor.as_bytes());
  file.write(metadata_at, metadata);
  struct flock lock = owners_lock();
  if (fcntl(file.descriptor(), F_SETLK, &lock) != 0) throw_system_error("locking a share's file");
  return {std::move(file), descriptor.lock_file.process};
}

IpcLockFile IpcLockFile::claim(const IpcDescriptor& descriptor) {
  std::optional<SharedFile> file =
      SharedFile::open(descriptor.lock_file, descriptor.lock_file_name());
  if (!file) throw_stale(descriptor);
  if (flock(file->descriptor(), LOCK_SH | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) throw_stale(descriptor);
    throw_system_error("locking a share's file");
  }
  IpcLockFile lock_file{std::move(*file), descriptor.lock_file.process};
  const std::vector<std::byte> issued = lock_file.file_.read(descriptor_at, sizeof descriptor);
  if (lock_file.file_.read(closed_at, 1) != std::vector{std::byte{}}) throw_stale(descriptor);
  if (!std::ranges::equal(issued, descriptor.as_bytes())) throw_altered();
  lock_file.require_living_owner();
  lock_file.note_claim();
  return lock_file;
}

void IpcLockFile::note_claim() const { file_.write(0, std::array{std::byte{1}}); }

bool IpcLockFile::was_claimed() const noexcept {
  char mark = 0;
  return pread(file_.descriptor(), &mark, 1, 0) == 1 && mark != 0;
}

bool IpcLockFile::try_close() const noexcept {
  const char mark = 1;
  return pwrite(file_.descriptor(), &mark, 1, closed_at) == 1 &&
         flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0;
}

std::vector<std::byte> IpcLockFile::metadata() const {
  return file_.read(metadata_at, std::max<int64_t>(0, file_.size() - metadata_at));
}

void IpcLockFile::require_living_owner() const {
  struct flock lock = owners_lock();
  if (fcntl(file_.descriptor(), F_GETLK, &lock) != 0)
    throw_system_error("asking after a share's owner");
  if (lock.l_type != F_UNLCK) return;
  throw ProducerError{str_cat("process ", owner_, ", which shared the batch, has ended; to keep a ",
                              "batch beyond its owner, copy it first, as batch.to(copy=True) does"),
                      EOWNERDEAD};
}

bool IpcLockFile::belongs_to_this_process() const noexcept {
  return fork_generation_ == fork_generation();
}

void throw_stale(const IpcDescriptor& descriptor) {
  throw ProducerError{str_cat("the descriptor is stale: process ", descriptor.lock_file.process,
                              " has closed that share, or has ended"),
                      ESTALE};
}

void throw_altered() {
  throw InvalidArgument{"the descriptor differs from the one that its owner made"};
}

}  // namespace nock::detail
