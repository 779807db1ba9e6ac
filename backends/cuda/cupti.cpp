/// Implements `Tracer` through CUPTI, which is loaded at run time. The little that it needs of
/// CUPTI's ABI is declared here, so that nock builds without CUPTI's headers. Where the headers
/// exist, static assertions check the declarations against them.
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <set>
#include <utility>

#include "base/process.hpp"
#include "base/strings.hpp"
#include "nock/error.hpp"
#include "telemetry/audit_log.hpp"

#if __has_include(<cupti.h>)
#include <cupti.h>

#include "cuda/cupti.hpp"
#endif

namespace nock::detail {
namespace {

using Result = int;
using Word = std::uint32_t;
constexpr Result multiple_subscribers_error = 39;
constexpr std::array<Word, 2> copy_kinds{1, 22};
constexpr std::array<Word, 2> driver_and_runtime{1, 2};
constexpr Word forced = 1;

/// The fields that both kinds of copy record start with, in every version of CUPTI.
struct CopyRecord {
  Word kind;
  std::uint8_t direction, from, to, flags;
  std::uint64_t bytes;
};

struct Call {
  Word has_returned;
  const char* name;
};

#ifdef CUPTI_API_VERSION
static_assert(multiple_subscribers_error == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED &&
              forced == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
static_assert(copy_kinds[0] == CUPTI_ACTIVITY_KIND_MEMCPY &&
              copy_kinds[1] == CUPTI_ACTIVITY_KIND_MEMCPY2);
static_assert(driver_and_runtime[0] == CUPTI_CB_DOMAIN_DRIVER_API &&
              driver_and_runtime[1] == CUPTI_CB_DOMAIN_RUNTIME_API);
static_assert(offsetof(CopyRecord, from) == offsetof(CUpti_ActivityMemcpy6, srcKind) &&
              offsetof(CopyRecord, flags) == offsetof(CUpti_ActivityMemcpy6, flags) &&
              offsetof(CopyRecord, bytes) == offsetof(CUpti_ActivityMemcpy6, bytes) &&
              offsetof(Call, name) == offsetof(CUpti_CallbackData, functionName));
#endif

/// Opens CUPTI. A copy that the process has loaded already is preferred, since two would conflict.
void* open_library() {
  std::vector<std::string> paths{"libcupti.so.13", "libcupti.so.12"};
  for (const std::string& name : paths) {
    if (void* loaded = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  for (const std::string_view toolkit :
       {setting("CUDA_HOME"), setting("CUDA_PATH"), std::string_view{"/usr/local/cuda"}}) {
    for (const char* folder : {"/lib64", "/extras/CUPTI/lib64"}) {
      if (!toolkit.empty()) paths.push_back(str_cat(toolkit, folder, "/libcupti.so"));
    }
  }
  for (const std::string& path : paths) {
    if (void* opened = dlopen(path.c_str(), RTLD_NOW)) return opened;
  }
  throw Unsupported{
      "an audit needs CUPTI, and libcupti was not found; it comes with the CUDA toolkit, and with "
      "pip install nvidia-cuda-cupti"};
}

Memory memory_of(std::uint8_t kind) noexcept {
  using enum Memory;
  constexpr std::array kinds{pageable, pageable, pinned, device, device, managed, device, managed};
  return kind < kinds.size() ? kinds[kind] : device;
}

class Cupti {
 public:
  template <class... Arguments>
  Result call(const char* name, Arguments... arguments) const noexcept {
    constexpr Result missing = -1;
    void* function = dlsym(library_, name);
    return function ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...) : missing;
  }

  template <class... Arguments>
  void require(const char* name, Arguments... arguments) const {
    const Result result = call(name, arguments...);
    if (result == 0) return;
    if (result == multiple_subscribers_error) {
      throw Unsupported{
          "an audit cannot run, because another profiler holds CUPTI; PyTorch's keeps it even "
          "after a profile has ended, so audit before the first profile, or in another process",
          result};
    }
    const char* meaning = "it is missing";
    call("cuptiGetResultString", result, &meaning);
    throw Unsupported{str_cat("an audit cannot run, because ", name, " failed: ", meaning), result};
  }

  // NOLINTBEGIN(bugprone-exception-escape): the instance exists before CUPTI can call these
  static void lend_buffer(std::uint8_t** buffer, std::size_t* size,
                          std::size_t* most_records) noexcept {
    constexpr std::size_t words = 1 << 17;
    auto& self = immortal<Cupti>();
    *buffer = nullptr;
    *size = *most_records = 0;
    try {
      auto memory = std::make_unique<std::uint64_t[]>(words);  // NOLINT(*-avoid-c-arrays)
      const Lock lock{self.mutex_};
      self.buffers_.insert(memory.get());
      *buffer = reinterpret_cast<std::uint8_t*>(memory.release());
      *size = words * sizeof(std::uint64_t);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): CUPTI counts what it drops
    }
  }

  static void read_buffer(void* /*context*/, Word /*stream*/, std::uint8_t* buffer,
                          std::size_t /*size*/, std::size_t used) noexcept {
    auto& self = immortal<Cupti>();
    for (const CopyRecord* record = nullptr;
         self.call("cuptiActivityGetNextRecord", buffer, used, &record) == 0;) {
      if (record->kind != copy_kinds[0] && record->kind != copy_kinds[1]) continue;
      note_copy({memory_of(record->from), memory_of(record->to),
                 static_cast<std::int64_t>(record->bytes),
                 (record->flags & 1U) == 0 || memory_of(record->to) == Memory::pageable});
    }
    auto* words = reinterpret_cast<std::uint64_t*>(buffer);
    const Lock lock{self.mutex_};
    // A buffer that another profiler lent is not ours to free.
    if (self.buffers_.erase(words) > 0) delete[] words;
  }
  // NOLINTEND(bugprone-exception-escape)

 private:
  void* library_ = open_library();
  ForkSafeMutex mutex_;
  std::set<std::uint64_t*> buffers_;
};

constinit std::atomic<std::uint64_t> audits_started = 0;
constinit thread_local bool is_unaudited = false;

/// Records a host wait. A runtime call makes a driver call in turn, and only the outer one counts.
void on_synchronize(void* /*user*/, Word /*domain*/, Word /*id*/, const Call* call) noexcept {
  static thread_local int depth = 0;
  // A call that outlasts its audit is never seen to return, so each audit resets the depth.
  static thread_local std::uint64_t audit = 0;
  if (const std::uint64_t current = audits_started; std::exchange(audit, current) != current)
    depth = 0;
  if (call->has_returned != 0) {
    depth = std::max(0, depth - 1);
  } else if (depth++ == 0 && !is_unaudited) {
    note_wait("", call->name);
  }
}

class CuptiTracer final : public Tracer {
 public:
  CuptiTracer() {
    ++audits_started;
    cupti_.require("cuptiSubscribe", &subscriber_, on_synchronize, static_cast<void*>(nullptr));
  }
  ~CuptiTracer() override {
    for (const Word kind : copy_kinds) cupti_.call("cuptiActivityDisable", kind);
    cupti_.call("cuptiActivityFlushAll", forced);
    cupti_.call("cuptiUnsubscribe", subscriber_);
  }
  CuptiTracer(const CuptiTracer&) = delete;
  CuptiTracer& operator=(const CuptiTracer&) = delete;

  void enable() {
    constexpr Word max_functions = 2000;
    for (const Word domain : driver_and_runtime) {
      for (Word id = 1; id < max_functions; ++id) {
        const char* name = nullptr;
        if (cupti_.call("cuptiGetCallbackName", domain, id, &name) != 0 || !name ||
            !std::strstr(name, "Synchronize"))
          continue;
        cupti_.require("cuptiEnableCallback", Word{1}, subscriber_, domain, id);
      }
    }
    cupti_.require("cuptiActivityRegisterCallbacks", Cupti::lend_buffer, Cupti::read_buffer);
    for (const Word kind : copy_kinds) cupti_.require("cuptiActivityEnable", kind);
  }

  bool flush() override {
    std::size_t dropped = 0;
    cupti_.require("cuptiActivityFlushAll", forced);
    cupti_.require("cuptiActivityGetNumDroppedRecords", static_cast<void*>(nullptr), Word{0},
                   &dropped);
    return dropped == 0;
  }

 private:
  const Cupti& cupti_ = immortal<Cupti>();
  void* subscriber_ = nullptr;
};

}  // namespace

CUresult cuda::unaudited(const std::function<CUresult()>& call) {
  is_unaudited = true;
  const CUresult result = call();
  is_unaudited = false;
  return result;
}

std::unique_ptr<Tracer> cuda::start_cupti() {
  auto tracer = std::make_unique<CuptiTracer>();
  tracer->enable();
  return tracer;
}

}  // namespace nock::detail
