#include "memory/checked/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include "base/process.hpp"
#include "base/strings.hpp"
#include "device/launch_log.hpp"
#include "nock/memcheck.hpp"

namespace nock {
namespace detail {
namespace {

struct SiteHook : Hook<std::string()> {};

}  // namespace

CallSite CallSite::here(SourceLine where) {
  CallSite site;
  site.launches_ = launches_so_far();
  if (const auto hook = immortal<SiteHook>().get()) site.line_ = (*hook)();
  if (site.line_.empty() && where.file) site.line_ = line_text(where);
  if (site.line_.empty()) backtrace(site.frames_.data(), static_cast<int>(site.frames_.size()));
  return site;
}

std::string CallSite::describe() const {
  if (!line_.empty()) return line_;
  constexpr int max_frames = 3;
  Dl_info own{};
  dladdr(frames_[0], &own);
  std::string out;
  int shown = 0;
  for (void* frame : frames_) {
    Dl_info module{};
    if (dladdr(frame, &module) == 0 || module.dli_fbase == own.dli_fbase) continue;
    // One byte back from a return address is within the call, as addr2line needs it.
    const auto offset = static_cast<char*>(frame) - static_cast<char*>(module.dli_fbase) - 1;
    out += str_cat(shown == 0 ? "" : " < ", file_name(module.dli_fname), "+", hex_text(offset));
    if (++shown == max_frames) break;
  }
  return out.empty() ? "a place within nock" : out;
}

bool is_interpreted() noexcept { return immortal<SiteHook>().get() != nullptr; }

}  // namespace detail

void memcheck::set_site_hook(std::function<std::string()> hook) {
  detail::immortal<detail::SiteHook>().install(std::move(hook));
}

}  // namespace nock
