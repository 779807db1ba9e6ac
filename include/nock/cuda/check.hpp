/// These macros check calls to the CUDA runtime and driver. Each takes a call with an optional
/// `CallContext`, or else a `Status`. Each is one expression, and evaluates its arguments once.
///
///     NOCK_CHECK(cudaMalloc(&weights, bytes), {.buffer = "weights", .bytes = bytes});
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>

#include "nock/status.hpp"

/// Returns the call's result as a `Status`.
#define NOCK_STATUS(...) ::nock::detail::status_of({__FILE__, __LINE__}, #__VA_ARGS__, __VA_ARGS__)
/// Throws one of nock's errors if the call failed. Its message names the call and the line.
#define NOCK_CHECK(...) \
  ::nock::detail::status_of({__FILE__, __LINE__}, #__VA_ARGS__, __VA_ARGS__).or_throw()
/// Reports the error and ends the process if the call failed.
#define NOCK_CHECK_OR_EXIT(...) \
  ::nock::detail::status_of({__FILE__, __LINE__}, #__VA_ARGS__, __VA_ARGS__).or_exit()

#ifdef NOCK_DEFINE_CUDA_CHECK
#define CUDA_CHECK NOCK_CHECK
#endif

namespace nock {

/// Details for an error's message, such as the name of a buffer. The caller keeps the strings.
struct CallContext {
  std::string_view operation = {};
  std::string_view buffer = {};
  std::optional<std::size_t> bytes = {};
};

namespace detail {

struct CudaResult {
  int code = 0;
  /// `name` and `meaning` are null if they must be looked up in the driver.
  const char* name = nullptr;
  const char* meaning = nullptr;
};

/// Returns the error for a failed call. `arguments` is the text of the macro's arguments, the first
/// of which is the call.
NOCK_API Status cuda_call_failed(const CudaResult& result, const char* arguments,
                                 const CallContext& context, SourceLine where);

inline CudaResult result_of(cudaError_t code) noexcept {
  if (code == cudaSuccess) return {};
  return {code, cudaGetErrorName(code), cudaGetErrorString(code)};
}

/// Clears the runtime's last error if it is `code`, so that it is not blamed on later work too.
inline CudaResult claim(cudaError_t code) noexcept {
  if (code != cudaSuccess && cudaPeekAtLastError() == code) static_cast<void>(cudaGetLastError());
  return result_of(code);
}
inline CudaResult claim(CUresult code) noexcept { return {code}; }

template <class Result>
Status status_of(SourceLine where, const char* arguments, Result result,
                 const CallContext& context = {}) {
  static_assert(
      std::is_same_v<Result, cudaError_t> || std::is_same_v<Result, CUresult>,
      "nock can check only a cudaError_t, a CUresult, or without a context a nock::Status");
  if (result == Result{}) return {};
  return cuda_call_failed(claim(result), arguments, context, where);
}

inline Status status_of(SourceLine /*where*/, const char* /*arguments*/,
                        const Status& result) noexcept {
  return result;
}

}  // namespace detail

/// Returns the error that an unchecked runtime call on this thread left behind, if any, without
/// clearing it.
inline Status peek_last_error(SourceLine where = SourceLine::here()) {
  const detail::CudaResult result = detail::result_of(cudaPeekAtLastError());
  return result.code == 0 ? Status{} : cuda_call_failed(result, "an earlier call", {}, where);
}

/// Returns and clears the error that an unchecked runtime call on this thread left behind, if any.
inline Status take_last_error(SourceLine where = SourceLine::here()) {
  return detail::status_of(where, "an earlier call", cudaGetLastError());
}

}  // namespace nock
