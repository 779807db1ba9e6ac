#include "memory/checked/buffer.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "memory/unpooled.hpp"

namespace nock::detail {
namespace {

constexpr int64_t red_zone = 512;

}  // namespace

CheckedBuffer::CheckedBuffer(memcheck::Mode mode, Backend& backend, Space space,
                             BufferRequest buffer_request, CallSite site)
    : request(std::move(buffer_request)),
      backend(&backend),
      allocated_at(std::move(site)),
      has_patterns(mode != memcheck::Mode::sanitizer) {
  const int64_t padded = round_up(request.bytes, request.alignment);
  int64_t offset = 0;
  if (!has_patterns) {
    backing = allocate_unpooled(backend, space, request.is_read_only ? padded : request.bytes);
  } else if (mode == memcheck::Mode::guard && space == Space::device && backend.virtual_memory()) {
    Guarded guarded = allocate_guarded(backend, padded, request.is_read_only);
    backing = std::move(guarded.block);
    addresses = std::move(guarded.addresses);
    offset = backing->counted_bytes() - padded;
    after = padded - request.bytes;
  } else if (request.is_foreign) {
    after = red_zone;
    backing = allocate_unpooled(backend, space, request.bytes + after);
  } else {
    offset = red_zone;
    after = padded - request.bytes + red_zone;
    backing = Pool::of(backend, space).allocate(offset + request.bytes + after);
  }
  before = std::min(offset, red_zone);
  data = backing->data() + offset;
  reader_data = backing->reader_data() + offset;
}

std::array<ByteRange, 3> CheckedBuffer::fresh() const {
  // A batch's buffer needs no poison, since all of it is written before anybody sees it.
  const bool is_poisoned = has_patterns && !request.is_read_only && !request.is_foreign;
  const int64_t poisoned = is_poisoned ? request.bytes : 0;
  return {range(Part::before), {data, poisoned, fresh_byte, backing}, range(Part::after)};
}

ByteRange CheckedBuffer::range(Part part) const {
  if (!backing) return {};
  const bool is_freed = state == State::freed;
  switch (part) {
    case Part::before: return {data - before, before, canary_byte, backing};
    case Part::after: return {data + request.bytes, after, canary_byte, backing};
    case Part::contents: return {data, seal && seal->is_done() ? request.bytes : 0, {}, backing};
    case Part::poison: return {data, is_freed ? request.bytes : 0, freed_byte, backing};
  }
  return {};
}

std::optional<Damage> CheckedBuffer::damage(Part part, const CheckResult& result) const {
  if (part == Part::contents) {
    if (result.count == seal->result(seal_index).count) return {};
    return Damage{
        str_cat("write to a shared batch", freed_at.is_known() ? ", or use after free" : ""),
        "the checksum changed"};
  }
  if (result.count == 0) return {};
  const int64_t first = result.first_error + (part == Part::before  ? -before
                                              : part == Part::after ? request.bytes
                                                                    : 0);
  const char* fault = part == Part::before  ? "underrun"
                      : part == Part::after ? "overrun"
                                            : "use after free";
  return Damage{fault, str_cat(result.count, result.count == 1 ? " byte was" : " bytes were",
                               " written, from offset ", first)};
}

std::string CheckedBuffer::describe(std::uint64_t at_launch) const {
  return str_cat(request.name, " of ", size_text(request.bytes), " on ", backend->name(),
                 ", allocated at ", allocated_at.describe(),
                 freed_at.precedes_launch(at_launch) ? ", freed at " + freed_at.describe() : "");
}

bool CheckedBuffer::contains(const void* address) const noexcept {
  const auto is_in = [&](const std::byte* begin) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(begin) <
           static_cast<std::uintptr_t>(request.bytes);
  };
  return is_in(data) || is_in(reader_data);
}

}  // namespace nock::detail
