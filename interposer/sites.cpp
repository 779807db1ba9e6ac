#include "sites.hpp"

#include <link.h>

#include <algorithm>
#include <span>

#include "base/strings.hpp"
#include "python_line.hpp"

namespace nock::run {

CodeAddress locate_code(const void* address) {
  struct Search {
    Word address;
    CodeAddress found = {};
  } search{reinterpret_cast<Word>(address)};
  // dladdr would also search the file's symbols, which takes milliseconds in a large one.
  const auto visit = [](dl_phdr_info* file, std::size_t /*size*/, void* data) {
    auto& [wanted, found] = *static_cast<Search*>(data);
    const Word offset = wanted - file->dlpi_addr;
    const auto holds = [&](const auto& segment) {
      return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(std::span{file->dlpi_phdr, file->dlpi_phnum}, holds)) return 0;
    found = {*file->dlpi_name == '\0' ? "/proc/self/exe" : file->dlpi_name, offset};
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return std::move(search.found);
}

bool is_from_library(const Call& call) {
  // Each of these has the CUDA runtime linked into it, so it calls the driver directly.
  constexpr std::array libraries{"libcublas",   "libcudnn",  "libcufft",    "libcufile",
                                 "libcupti",    "libcurand", "libcusolver", "libcusparse",
                                 "libcutensor", "libnccl",   "libnvshmem"};
  const std::string path = locate_code(call.caller()).path;
  return std::ranges::any_of(
      libraries, [&](const char* name) { return detail::file_name(path).starts_with(name); });
}

detail::CallSite site_of(const Call& call) {
  std::string line = is_python() && !is_from_library(call) ? python_line() : "";
  return line.empty() ? detail::CallSite::here(SourceLine::unknown())
                      : detail::CallSite::at(std::move(line));
}

}  // namespace nock::run
