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
constexpr int64_t outline_at = descriptor_at + sizeof(Descriptor);

/// The owner holds a record lock, which a forked child does not inherit. Importers hold the other
/// kind, `flock`, of which one process can have several.
struct flock owners_lock() noexcept {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

Ticket::Ticket(SharedFile file, std::int32_t owner) noexcept
    : file_(std::move(file)), owner_(owner), generation_(fork_generation()) {}

Ticket::~Ticket() {
  // Closing would not be enough if a forked child has the file too.
  if (file_.descriptor() >= 0 && is_this_processes()) flock(file_.descriptor(), LOCK_UN);
}

Ticket Ticket::issue(Descriptor& descriptor, std::span<const std::byte> outline) {
  SharedFile file = SharedFile::create(descriptor.ticket_name(), outline_at);
  descriptor.ticket = file.address();
  file.write(descriptor_at, descriptor.as_bytes());
  file.write(outline_at, outline);
  struct flock lock = owners_lock();
  if (fcntl(file.descriptor(), F_SETLK, &lock) != 0) throw_system_error("locking a share's file");
  return {std::move(file), descriptor.ticket.process};
}

Ticket Ticket::claim(const Descriptor& descriptor) {
  std::optional<SharedFile> file = SharedFile::open(descriptor.ticket, descriptor.ticket_name());
  if (!file) throw_stale(descriptor);
  if (flock(file->descriptor(), LOCK_SH | LOCK_NB) != 0) {
    errno == EWOULDBLOCK ? throw_stale(descriptor) : throw_system_error("locking a share's file");
  }
  Ticket ticket{std::move(*file), descriptor.ticket.process};
  const std::vector<std::byte> issued = ticket.file_.read(descriptor_at, sizeof descriptor);
  if (ticket.file_.read(closed_at, 1) != std::vector{std::byte{}}) throw_stale(descriptor);
  if (!std::ranges::equal(issued, descriptor.as_bytes())) throw_altered();
  ticket.require_living_owner();
  ticket.note_claim();
  return ticket;
}

void Ticket::note_claim() const { file_.write(0, std::array{std::byte{1}}); }

bool Ticket::was_claimed() const noexcept {
  char mark = 0;
  return pread(file_.descriptor(), &mark, 1, 0) == 1 && mark != 0;
}

bool Ticket::withdraw() const noexcept {
  const char mark = 1;
  return pwrite(file_.descriptor(), &mark, 1, closed_at) == 1 &&
         flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0;
}

std::vector<std::byte> Ticket::outline() const {
  return file_.read(outline_at, std::max<int64_t>(0, file_.size() - outline_at));
}

void Ticket::require_living_owner() const {
  struct flock lock = owners_lock();
  if (fcntl(file_.descriptor(), F_GETLK, &lock) != 0)
    throw_system_error("asking after a share's owner");
  if (lock.l_type != F_UNLCK) return;
  throw ProducerError{text("process ", owner_, ", which shared the batch, has ended; to keep a ",
                           "batch beyond its owner, copy it first"),
                      EOWNERDEAD};
}

bool Ticket::is_this_processes() const noexcept { return generation_ == fork_generation(); }

void throw_stale(const Descriptor& descriptor) {
  throw ProducerError{text("the descriptor is stale: process ", descriptor.ticket.process,
                           " has closed that share, or has ended"),
                      ESTALE};
}

void throw_altered() {
  throw InvalidArgument{"the descriptor differs from the one that its owner made"};
}

}  // namespace nock::detail
