/// Catches the three ways to reach a driver function: linking, `dlsym` and `cuGetProcAddress`.
#include <dlfcn.h>

#include <atomic>
#include <cctype>
#include <map>
#include <mutex>
#include <utility>

#include "base/process.hpp"
#include "call.hpp"

#define NOCK_PARAMETERS                                                                           \
  Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k, Word l, \
      Word m, Word n, Word o, Word p
#define NOCK_ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p

namespace nock::run {
namespace {

constexpr Result not_found = 500;
/// Before CUDA 3.2, the functions for memory took 32-bit sizes and addresses.
constexpr int first_wide_version = 3020;
/// The driver has about a thousand functions, counting every version of each.
constexpr std::size_t thunk_count = 1536;

constinit thread_local int unseen_depth = 0;

using Dlsym = void* (*)(void*, const char*);

Dlsym libc_dlsym() noexcept {
#ifdef __aarch64__
  constexpr const char* version = "GLIBC_2.17";
#else
  constexpr const char* version = "GLIBC_2.2.5";
#endif
  // A guarded static could deadlock against the dynamic loader's lock.
  static constinit std::atomic<Dlsym> found = nullptr;
  if (!found) found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", version));
  return found;
}

bool is_caught(std::string_view name) noexcept {
  const bool takes_floats = name.starts_with("cuTexRef") || name.starts_with("cuParamSet");
  return name.size() > 2 && name.starts_with("cu") && std::isupper(name[2]) != 0 && !takes_floats;
}

EntryPoint entry_for(std::string_view name, void* in_driver, bool is_narrow, bool was_looked_up) {
  const bool is_legacy = is_narrow && name.starts_with("cuMem");
  return {std::string{name}, in_driver, is_legacy ? nullptr : handler_for(name), was_looked_up};
}

EntryPoint entry_for_symbol(const char* symbol) {
  const std::string_view whole = symbol;
  const std::string name{whole.substr(0, whole.find('_'))};
  const bool is_narrow = whole == name && name.starts_with("cuMem") &&
                         driver_symbol((name + "_v2").c_str()) != nullptr;
  static_cast<void>(dlerror());  // NOLINT(concurrency-mt-unsafe): glibc keeps it per thread
  return entry_for(name, driver_symbol(symbol), is_narrow, false);
}

/// A function pointer carries no data, so each entry point that is handed out gets a thunk.
constinit std::array<const EntryPoint*, thunk_count> thunk_entries{};

[[gnu::noinline]] Result enter(NOCK_PARAMETERS, const EntryPoint* entry, const void* caller) {
  return entry ? dispatch({*entry, {NOCK_ARGUMENTS}, caller}) : not_found;
}

template <std::size_t Index>
Result thunk(NOCK_PARAMETERS) {
  return enter(NOCK_ARGUMENTS, thunk_entries[Index], __builtin_return_address(0));
}

class Thunks {
 public:
  void* of(EntryPoint entry) {
    static constexpr auto all = []<std::size_t... Indices>(std::index_sequence<Indices...>) {
      return std::array<decltype(&thunk<0>), thunk_count>{&thunk<Indices>...};
    }(std::make_index_sequence<thunk_count>{});
    const detail::Lock lock{mutex_};
    const Key key{entry.in_driver, entry.was_looked_up};
    if (const auto known = used_.find(key); known != used_.end()) return known->second.thunk;
    // The last thunks are kept for the functions that must not be missed.
    const std::size_t index = used_.size();
    if (index >= thunk_count - (entry.handler ? 0 : 256)) return entry.in_driver;
    Used& used = used_[key] = {std::move(entry), reinterpret_cast<void*>(all[index])};
    thunk_entries[index] = &used.entry;
    return used.thunk;
  }

 private:
  using Key = std::pair<void*, bool>;
  struct Used {
    EntryPoint entry;
    void* thunk = nullptr;
  };

  detail::ForkSafeMutex mutex_;
  std::map<Key, Used> used_;
};

bool is_ours(const void* function) noexcept {
  Dl_info ours{};
  Dl_info theirs{};
  dladdr(reinterpret_cast<const void*>(is_ours), &ours);
  return dladdr(function, &theirs) != 0 && theirs.dli_fbase == ours.dli_fbase;
}

[[gnu::noinline]] void* catch_symbol(void* handle, const char* symbol) {
  EntryPoint entry = entry_for_symbol(symbol);
  void* found = libc_dlsym()(handle, symbol);
  if (!found) return nullptr;
  // The exports below must not make an absent function seem present.
  if (is_ours(found)) return entry.in_driver ? found : nullptr;
  return found == entry.in_driver ? detail::immortal<Thunks>().of(std::move(entry)) : found;
}

[[gnu::noinline]] const EntryPoint* linked(std::atomic<const EntryPoint*>& cached,
                                           const char* symbol) {
  if (!cached && driver_symbol(symbol)) cached = new EntryPoint{entry_for_symbol(symbol)};
  return cached;
}

}  // namespace

Unseen::Unseen() noexcept { ++unseen_depth; }
Unseen::~Unseen() { --unseen_depth; }
bool Unseen::is_on() noexcept { return unseen_depth > 0; }

void* driver_symbol(const char* name) noexcept {
  static constinit std::atomic<void*> driver = nullptr;
  if (!driver) driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver ? libc_dlsym()(driver, name) : nullptr;
}

void catch_looked_up(Call& call) {
  const auto* name = call.argument<const char*>(0);
  auto* function = call.argument<void**>(1);
  if (!call.forward() || !*function || !is_caught(name) || is_ours(*function)) return;
  const bool is_narrow = call.argument<int>(2) < first_wide_version;
  *function = detail::immortal<Thunks>().of(entry_for(name, *function, is_narrow, true));
}

extern "C" {

[[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  if (is_caught(name) && !Unseen::is_on()) return catch_symbol(handle, name);
  // glibc searches on behalf of the return address, so this must be a tail call.
  return libc_dlsym()(handle, name);
}

#define NOCK_EXPORT(symbol)                                                             \
  [[gnu::visibility("default")]] Result symbol(NOCK_PARAMETERS) {                       \
    static constinit std::atomic<const EntryPoint*> cached;                             \
    return enter(NOCK_ARGUMENTS, linked(cached, #symbol), __builtin_return_address(0)); \
  }
#include "driver_names.inc"

}  // extern "C"

}  // namespace nock::run
