#include "memory/checked/buffer.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "memory/unpooled.hpp"

namespace nock::detail {
namespace {

constexpr int64_t red_zone = 512;

}  // namespace

Tracked::Tracked(memcheck::Mode mode, Backend& backend, Space space, WantedBuffer wanted_buffer,
                 Site site)
    : wanted(std::move(wanted_buffer)),
      backend(&backend),
      allocated_at(std::move(site)),
      has_patterns(mode != memcheck::Mode::sanitizer) {
  const int64_t padded = round_up(wanted.bytes, wanted.alignment);
  int64_t offset = 0;
  if (!has_patterns) {
    backing = allocate_unpooled(backend, space, wanted.is_shared ? padded : wanted.bytes);
  } else if (mode == memcheck::Mode::guard && space == Space::device && backend.mapper()) {
    Guarded guarded = allocate_guarded(backend, padded, wanted.is_shared);
    backing = std::move(guarded.block);
    addresses = std::move(guarded.addresses);
    offset = backing->pool_bytes() - padded;
    after = padded - wanted.bytes;
  } else {
    offset = red_zone;
    after = padded - wanted.bytes + red_zone;
    backing = Pool::of(backend, space).allocate(offset + wanted.bytes + after);
  }
  before = std::min(offset, red_zone);
  data = backing->data() + offset;
  shared_data = backing->shared_data() + offset;
}

std::array<Stretch, 3> Tracked::fresh() const {
  // A batch is written whole before anybody sees it.
  const int64_t poisoned = has_patterns && !wanted.is_shared ? wanted.bytes : 0;
  return {stretch(Part::before), {data, poisoned, fresh_byte, backing}, stretch(Part::after)};
}

Stretch Tracked::stretch(Part part) const {
  if (!backing) return {};
  const bool is_freed = state == State::freed;
  switch (part) {
    case Part::before: return {data - before, before, canary_byte, backing};
    case Part::after: return {data + wanted.bytes, after, canary_byte, backing};
    case Part::contents:
      return {data, seal && seal->fence()->done() ? wanted.bytes : 0, {}, backing};
    case Part::poison: return {data, is_freed ? wanted.bytes : 0, freed_byte, backing};
  }
  return {};
}

std::string Tracked::judge(Part part, const Finding& finding) const {
  if (part == Part::contents) {
    if (finding.count == seal->result(seal_index).count) return {};
    return text("write to a shared batch", freed_at.is_known() ? ", or use after free" : "",
                ": the checksum changed in ", describe(), "; write through a lease or to a copy");
  }
  if (finding.count == 0) return {};
  const int64_t first = finding.first_fault + (part == Part::before  ? -before
                                               : part == Part::after ? wanted.bytes
                                                                     : 0);
  const char* fault = part == Part::before  ? "underrun"
                      : part == Part::after ? "overrun"
                                            : "use after free";
  return text(fault, ": ", finding.count, finding.count == 1 ? " byte was" : " bytes were",
              " written, from offset ", first, ", in ", describe());
}

std::string Tracked::describe(std::uint64_t at_launch) const {
  return text(wanted.name, " of ", size_text(wanted.bytes), " on ", backend->name(),
              ", allocated at ", allocated_at.describe(),
              freed_at.precedes_launch(at_launch) ? ", freed at " + freed_at.describe() : "");
}

bool Tracked::contains(const void* address) const noexcept {
  const auto is_in = [&](const std::byte* begin) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin) <
           static_cast<std::uintptr_t>(wanted.bytes);
  };
  return is_in(data) || is_in(shared_data);
}

}  // namespace nock::detail
