#include "sites.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <span>

#include "base/strings.hpp"

namespace nock::run {
namespace {

/// The functions of whichever Python the process is, if any. They have not changed since 3.9.
class Python {
 public:
  static const Python& get() {
    static const Python python;
    return python;
  }

  [[nodiscard]] bool is_present() const noexcept { return frame_back != nullptr; }

  /// Returns the innermost line outside installed packages, or else the innermost of all.
  [[nodiscard]] std::string line() const {
    if (!is_present() || is_initialized() == 0 || !thread_state()) return {};
    const int gil = take_gil();
    std::array<Object, 3> exception{};
    fetch_error(&exception[0], &exception[1], &exception[2]);
    std::string found;
    Object frame = current_frame();
    for (add_reference(frame); frame; drop_reference(std::exchange(frame, frame_back(frame)))) {
      const std::string file = file_of(frame);
      const bool is_users = file.find("-packages/") == std::string::npos;
      if (is_users || found.empty()) found = detail::str_cat(file, ":", line_number(frame));
      if (is_users) break;
    }
    drop_reference(frame);
    restore_error(exception[0], exception[1], exception[2]);
    release_gil(gil);
    return found;
  }

 private:
  using Object = void*;

  template <class Function>
  static Function* find(const char* name) noexcept {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  }

  [[nodiscard]] std::string file_of(Object frame) const {
    Object code = frame_code(frame);
    Object name = attribute(code, "co_filename");
    const char* text = name ? as_utf8(name, nullptr) : nullptr;
    std::string file = text ? text : "a Python file";
    drop_reference(name);
    drop_reference(code);
    return file;
  }

#define NOCK_PYTHON_FUNCTION(member, name, ...) \
  std::add_pointer_t<__VA_ARGS__> member = find<__VA_ARGS__>(name)
  NOCK_PYTHON_FUNCTION(is_initialized, "Py_IsInitialized", int());
  NOCK_PYTHON_FUNCTION(thread_state, "PyGILState_GetThisThreadState", void*());
  NOCK_PYTHON_FUNCTION(take_gil, "PyGILState_Ensure", int());
  NOCK_PYTHON_FUNCTION(release_gil, "PyGILState_Release", void(int));
  NOCK_PYTHON_FUNCTION(fetch_error, "PyErr_Fetch", void(Object*, Object*, Object*));
  NOCK_PYTHON_FUNCTION(restore_error, "PyErr_Restore", void(Object, Object, Object));
  NOCK_PYTHON_FUNCTION(add_reference, "Py_IncRef", void(Object));
  NOCK_PYTHON_FUNCTION(drop_reference, "Py_DecRef", void(Object));
  NOCK_PYTHON_FUNCTION(attribute, "PyObject_GetAttrString", Object(Object, const char*));
  NOCK_PYTHON_FUNCTION(as_utf8, "PyUnicode_AsUTF8AndSize", const char*(Object, void*));
  NOCK_PYTHON_FUNCTION(current_frame, "PyEval_GetFrame", Object());
  NOCK_PYTHON_FUNCTION(frame_code, "PyFrame_GetCode", Object(Object));
  NOCK_PYTHON_FUNCTION(frame_back, "PyFrame_GetBack", Object(Object));
  NOCK_PYTHON_FUNCTION(line_number, "PyFrame_GetLineNumber", int(Object));
#undef NOCK_PYTHON_FUNCTION
};

}  // namespace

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
  // A library may hold a lock that a thread with the GIL is waiting for.
  std::string line = is_python() && !is_from_library(call) ? Python::get().line() : "";
  return line.empty() ? detail::CallSite::here(SourceLine::unknown())
                      : detail::CallSite::at(std::move(line));
}

bool is_python() noexcept { return Python::get().is_present(); }

}  // namespace nock::run
