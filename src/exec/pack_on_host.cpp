/// Runs copy operations on a host thread, with ordinary or non-temporal stores.
#include <array>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "exec/pack.hpp"
#include "kernels/copy_body.hpp"

namespace nock::detail {
namespace {

constexpr int64_t cache_line = 64;
constexpr int64_t page = 4 * kib;

#ifdef __x86_64__

bool can_stream() noexcept { return __builtin_cpu_supports("avx2") != 0; }

[[gnu::target("avx2")]] void stream_lines(std::byte* to, const std::byte* from, int64_t bytes,
                                          const std::byte* next) noexcept {
  for (int64_t at = 0; at < bytes; at += cache_line) {
    // The hardware's prefetcher stops at each page, and knows nothing of the next buffer.
    const int64_t ahead = at + page;
    __builtin_prefetch(ahead < bytes ? from + ahead : next + ((ahead - bytes) % page), 0, 2);
    const auto* line = reinterpret_cast<const __m256i_u*>(from + at);
    const __m256i low = _mm256_loadu_si256(line);
    const __m256i high = _mm256_loadu_si256(line + 1);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at), low);
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at) + 1, high);
  }
}

void finish_streaming() noexcept { _mm_sfence(); }

#else

bool can_stream() noexcept { return false; }
void stream_lines(std::byte*, const std::byte*, int64_t, const std::byte*) noexcept {}
void finish_streaming() noexcept {}

#endif

/// Copies with non-temporal stores. `next` is the buffer that will be read afterwards, to prefetch.
void stream_copy(std::byte* to, const std::byte* from, int64_t bytes,
                 const std::byte* next) noexcept {
  const auto misalignment = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(to) % cache_line);
  const int64_t head = std::min(bytes, (cache_line - misalignment) % cache_line);
  const int64_t tail = (bytes - head) % cache_line;
  std::memcpy(to, from, static_cast<std::size_t>(head));
  stream_lines(to + head, from + head, bytes - head - tail, next);
  std::memcpy(to + bytes - tail, from + bytes - tail, static_cast<std::size_t>(tail));
}

/// This function stays out of line, since the loop of every kind of operation is inlined into it.
[[gnu::noinline]] void run(const CopyOp& op, std::byte* out) noexcept { run_copy_op(op, out); }

/// Computes the operation in a buffer that stays in the L1 cache, and streams that buffer to `out`.
void stream_computed(const CopyOp& op, std::byte* out) noexcept {
  alignas(cache_line) std::array<std::byte, 2 * page> computed;  // NOLINT(*-member-init)
  for (int64_t at = op.at; at < op.at + op.size;) {
    const CopyOp part = clip(op, at, round_up(at + 1, std::ssize(computed)));
    run(part, computed.data());
    stream_copy(out + (at - op.at), computed.data(), part.size, computed.data());
    at += part.size;
  }
}

}  // namespace

void pack_on_host(std::span<const CopyOp> ops, int64_t begin, int64_t end, std::byte* out,
                  Stores stores) noexcept {
  const bool streaming = stores == Stores::streaming && can_stream();
  ops = ops_between(ops, begin, end);
  for (std::size_t i = 0; i < ops.size(); ++i) {
    const CopyOp op = clip(ops[i], begin, end);
    std::byte* to = out + (op.at - begin);
    if (!streaming || op.size < 2 * cache_line) {
      run(op, to);
    } else if (op.kind == CopyKind::copy) {
      const std::byte* next = i + 1 < ops.size() ? ops[i + 1].source : nullptr;
      stream_copy(to, op.source, op.size, next ? next : op.source);
    } else {
      stream_computed(op, to);
    }
  }
  if (streaming) finish_streaming();
}

}  // namespace nock::detail
