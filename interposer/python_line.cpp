#include "python_line.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "base/strings.hpp"

namespace nock::run {
namespace {

using Object = void*;

/// The functions of whichever Python the process is, if any.
struct Python {
  static const Python& get() {
    static const Python python;
    return python;
  }

#define NOCK_PYTHON_FUNCTION(member, name, ...) \
  std::add_pointer_t<__VA_ARGS__> member =      \
      reinterpret_cast<std::add_pointer_t<__VA_ARGS__>>(dlsym(RTLD_DEFAULT, name))
  NOCK_PYTHON_FUNCTION(is_initialized, "Py_IsInitialized", int());
  NOCK_PYTHON_FUNCTION(this_thread, "PyGILState_GetThisThreadState", Object());
  NOCK_PYTHON_FUNCTION(has_gil, "PyGILState_Check", int());
  NOCK_PYTHON_FUNCTION(take_gil, "PyGILState_Ensure", int());
  NOCK_PYTHON_FUNCTION(release_gil, "PyGILState_Release", void(int));
  NOCK_PYTHON_FUNCTION(disable_collector, "PyGC_Disable", int());
  NOCK_PYTHON_FUNCTION(enable_collector, "PyGC_Enable", int());
  NOCK_PYTHON_FUNCTION(fetch_error, "PyErr_Fetch", void(Object*, Object*, Object*));
  NOCK_PYTHON_FUNCTION(restore_error, "PyErr_Restore", void(Object, Object, Object));
  NOCK_PYTHON_FUNCTION(drop_reference, "Py_DecRef", void(Object));
  NOCK_PYTHON_FUNCTION(attribute, "PyObject_GetAttrString", Object(Object, const char*));
  NOCK_PYTHON_FUNCTION(as_utf8, "PyUnicode_AsUTF8AndSize", const char*(Object, void*));
  NOCK_PYTHON_FUNCTION(top_frame, "PyThreadState_GetFrame", Object(Object));
  NOCK_PYTHON_FUNCTION(frame_code, "PyFrame_GetCode", Object(Object));
  NOCK_PYTHON_FUNCTION(frame_back, "PyFrame_GetBack", Object(Object));
  NOCK_PYTHON_FUNCTION(line_number, "PyFrame_GetLineNumber", int(Object));
#undef NOCK_PYTHON_FUNCTION
};

std::string file_of(Object frame) {
  const Python& python = Python::get();
  Object code = python.frame_code(frame);
  Object name = python.attribute(code, "co_filename");
  const char* text = name ? python.as_utf8(name, nullptr) : nullptr;
  std::string file = text ? text : "a Python file";
  python.drop_reference(name);
  python.drop_reference(code);
  return file;
}

bool is_users_file(std::string_view file) noexcept {
  constexpr std::array others{"-packages/", "/lib/python3.", "/lib64/python3.", "<frozen "};
  return std::ranges::none_of(
      others, [&](const char* part) { return file.find(part) != std::string_view::npos; });
}

/// The caller has the GIL, and `thread` stands still.
std::string line_of(Object thread) noexcept {
  const Python& python = Python::get();
  // A collection would run finalizers, which may free GPU memory in the middle of this call.
  const bool was_collecting = python.disable_collector() != 0;
  std::array<Object, 3> exception{};
  python.fetch_error(&exception[0], &exception[1], &exception[2]);
  std::string found;
  Object frame = python.top_frame(thread);
  for (; frame; python.drop_reference(std::exchange(frame, python.frame_back(frame)))) {
    const std::string file = file_of(frame);
    const bool is_users = is_users_file(file);
    if (is_users || found.empty()) found = detail::str_cat(file, ":", python.line_number(frame));
    if (is_users) break;
  }
  python.drop_reference(frame);
  python.restore_error(exception[0], exception[1], exception[2]);
  if (was_collecting) python.enable_collector();
  return found;
}

/// A thread that takes the GIL for others. They must not take it themselves, since they may hold
/// a lock that the GIL's holder is waiting for, and Python ends those that take it during exit.
class LineReader {
 public:
  /// Returns this process's reader. A forked child has lost its parent's, and starts its own.
  static LineReader& get() {
    static constinit std::atomic<LineReader*> current = nullptr;
    [[maybe_unused]] static const int watch =
        pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
    if (!current) current = new LineReader;
    return *current;
  }

  std::string ask(Object thread) {
    const auto deadline = detail::Clock::now() + patience_.load();
    const std::unique_lock lock{asking_, deadline};
    if (!lock) return {};
    is_answered_ = false;
    wanted_ = thread;
    wanted_.notify_one();
    while (!is_answered_) {
      // Once the reader has taken the question it has the GIL, so the answer is certain.
      if (detail::Clock::now() > deadline && wanted_.exchange(nullptr)) {
        patience_ = std::max(patience_.load() / 2, least_patience);
        return {};
      }
      std::this_thread::yield();
    }
    return std::move(answer_);
  }

 private:
  static constexpr std::chrono::milliseconds least_patience{100};
  /// Allocations come in bursts, and waking a thread for each would slow a training step.
  static constexpr std::chrono::milliseconds wakefulness{1};

  // Python ends the thread by unwinding it, which this library's C++ runtime cannot follow. So
  // it is no `std::thread`, and no frame of it has a destructor to run while it takes the GIL.
  LineReader() {
    // The thread inherits this mask, and so takes none of the program's signals.
    sigset_t all{};
    sigset_t own{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    pthread_t thread{};
    const int failure = pthread_create(&thread, nullptr, serve, this);
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
    if (failure != 0) throw std::bad_alloc{};
  }

  static void* serve(void* self) {
    auto& reader = *static_cast<LineReader*>(self);
    const Python& python = Python::get();
    for (;;) {
      const auto bedtime = detail::Clock::now() + wakefulness;
      while (!reader.wanted_ && detail::Clock::now() < bedtime) std::this_thread::yield();
      reader.wanted_.wait(nullptr);
      if (python.is_initialized() == 0) return nullptr;
      const int gil = python.take_gil();
      Object thread = reader.wanted_.exchange(nullptr);
      if (thread) reader.answer_ = line_of(thread);
      python.release_gil(gil);
      if (thread) reader.is_answered_ = true;
    }
  }

  /// Busy threads pass the GIL on within this time. It shrinks if the GIL's holder keeps waiting
  /// for the callers, so that such a program does not crawl.
  std::atomic<std::chrono::milliseconds> patience_{std::chrono::seconds{1}};
  std::timed_mutex asking_;
  std::atomic<Object> wanted_ = nullptr;
  std::atomic<bool> is_answered_ = false;
  std::string answer_;
};

}  // namespace

bool is_python() noexcept { return Python::get().disable_collector != nullptr; }

std::string python_line() {
  const Python& python = Python::get();
  Object thread = is_python() && python.is_initialized() != 0 ? python.this_thread() : nullptr;
  if (!thread) return {};
  if (python.has_gil() == 0) return LineReader::get().ask(thread);
  // With several interpreters, Python says that every thread has the GIL.
  const int gil = python.take_gil();
  std::string line = line_of(thread);
  python.release_gil(gil);
  return line;
}

}  // namespace nock::run
