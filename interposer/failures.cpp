/// Decides which of the driver's errors are findings.
#include <algorithm>
#include <cstring>

#include "base/strings.hpp"
#include "handlers.hpp"
#include "session.hpp"
#include "sites.hpp"

namespace nock::run {
namespace {

/// The driver's own words for the calling thread's latest error.
constinit thread_local std::array<char, 512> explanation{};

void keep_explanation(void* /*data*/, int /*level*/, char* message, std::size_t length) {
  const std::string_view words{message, strnlen(message, std::min(length, explanation.size() - 1))};
  // The first message has the cause, and later ones only say which call returned what.
  if (explanation[0] == '\0') *std::ranges::copy(words, explanation.begin()).out = '\0';
}

/// Returns whether programs make this call to ask a question, to which an error is an answer.
bool is_probe(std::string_view name) noexcept {
  constexpr std::array words{"Get", "Query", "IsCapturing", "IsLoaded", "CanAccess", "Occupancy"};
  // These hand out something that the program goes on to use.
  const bool is_request = name.starts_with("cuIpc") || name == "cuMemHostGetDevicePointer";
  return name == "cuInit" || (!is_request && std::ranges::any_of(words, [&](const char* word) {
           return name.find(word) != std::string_view::npos;
         }));
}

bool is_expected(const Call& call, CUresult result) {
  switch (result) {
    case CUDA_ERROR_NOT_READY:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE:
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
    case CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE: return true;
    // The runtime tries a call first, and starts the driver or a context only if it must.
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
      if (call.entry().was_looked_up) return true;
      break;
    default: break;
  }
  return is_probe(call.entry().name) || is_from_library(call);
}

}  // namespace

void listen_to_driver() noexcept {
  explanation[0] = '\0';
  static constinit std::atomic<bool> has_asked = false;
  if (!Session::has_started() || has_asked.exchange(true)) return;
  // It came with CUDA 12.9, so cuda.h may lack it.
  using Register = CUresult (*)(decltype(&keep_explanation), void*, void**);
  void* handle = nullptr;
  if (const auto add = reinterpret_cast<Register>(driver_symbol("cuLogsRegisterCallback")))
    add(keep_explanation, nullptr, &handle);
}

void note_failure(const Call& call) {
  const auto result = static_cast<CUresult>(call.result().value_or(0));
  const std::string& name = call.entry().name;
  if (is_device_fault(result) && Session::has_started()) {
    detail::CallSite place = site_of(call);
    return Session::Locked{}->report_device_fault(result, name + " noticed it", std::move(place));
  }
  if (is_expected(call, result)) return;
  Finding finding{.what = detail::str_cat(name, " failed with ", describe(result)),
                  .detail = explanation.data()};
  finding.place = site_of(call);
  if (call.entry().handler == note_launch && Session::has_started()) {
    finding.kind = Finding::Kind::failed_launch;
    finding.suspects = {{Session::Locked{}->launches.name_of(LaunchArguments::of(call))}};
  }
  report(finding);
}

}  // namespace nock::run
