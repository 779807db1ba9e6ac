#include "stream/chunk_source.hpp"

#include <cerrno>
#include <system_error>

#include "base/strings.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

class ListedChunks final : public ChunkSource {
 public:
  explicit ListedChunks(std::vector<ArrayResult> chunks)
      : ChunkSource(chunks.front().data->field, chunks.front().data->location.device.type()),
        chunks_(std::move(chunks)) {
    for (ArrayResult& chunk : chunks_) {
      chunk = checked(std::move(chunk));
      if (!same_type(*chunk.data->field, *field())) {
        throw InvalidArgument{"the chunks of a reader must all have one type, but in one, " +
                              type_difference(*chunk.data->field, *field())};
      }
    }
  }

 private:
  std::optional<ArrayResult> produce() override {
    if (next_ == chunks_.size()) return std::nullopt;
    return std::move(chunks_[next_++]);
  }

  std::vector<ArrayResult> chunks_;
  std::size_t next_ = 0;
};

int errno_of(const Error& error) noexcept {
  switch (error.code()) {
    case ErrorCode::producer_error: return error.vendor_code();
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_array:
    case ErrorCode::copy_required: return EINVAL;
    case ErrorCode::unsupported: return ENOSYS;
    case ErrorCode::out_of_memory: return ENOMEM;
    case ErrorCode::timeout: return ETIMEDOUT;
    case ErrorCode::leased: return EBUSY;
    case ErrorCode::device_unavailable: return ENODEV;
    case ErrorCode::device_lost:
    case ErrorCode::memory_fault:
    case ErrorCode::device_error: break;
  }
  return EIO;
}

}  // namespace

std::optional<ArrayResult> ChunkSource::next() {
  if (error_) std::rethrow_exception(error_);
  if (ended_) return std::nullopt;
  await_next();
  try {
    auto chunk = produce();
    ended_ = !chunk;
    return chunk;
  } catch (...) {
    error_ = std::current_exception();
    throw;
  }
}

ArrayResult ChunkSource::checked(ArrayResult chunk) const {
  const ArrowDeviceType type = chunk.data->location.device.type();
  if (type == device_type_) return chunk;
  // Arrow C++ labels an array without buffers as the CPU's.
  bool has_buffers = false;
  for_each_buffer(chunk.data->array, [&](const Buffer& /*buffer*/) { has_buffers = true; });
  if (type == ARROW_DEVICE_CPU && !has_buffers) return chunk;
  throw InvalidArray{str_cat("a stream of device type ", device_type_,
                             " cannot have a chunk of device type ", type)};
}

ChunkSourcePtr source_of(std::vector<ArrayResult> chunks) {
  if (chunks.empty()) throw InvalidArgument{"a reader needs at least one chunk, for its type"};
  return std::make_unique<ListedChunks>(std::move(chunks));
}

ErrnoAndText ErrnoAndText::current() noexcept {
  try {
    try {
      throw;
    } catch (const Error& error) {
      return {errno_of(error), error.what()};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {EIO, error.what()};
    }
  } catch (const std::bad_alloc&) {
    return {ENOMEM, "out of memory"};  // Short enough to need no allocation.
  } catch (...) {
    return {EIO, "unknown error"};
  }
}

void throw_producer_error(int code, const char* message) {
  throw ProducerError{str_cat("the producer failed (", std::generic_category().message(code),
                              "): ", message ? message : "it gave no message"),
                      code == 0 ? EIO : code};
}

}  // namespace nock::detail
