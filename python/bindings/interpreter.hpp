/// These helpers make Python safe to use from any thread, even while the interpreter exits.
#pragma once

#include <nanobind/nanobind.h>
// Every file must see the same casters.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <memory>

namespace nock::python {

namespace nb = nanobind;

/// Runs a C call that may ask for the GIL. If a daemon thread asks during exit, Python before 3.14
/// unwinds it, which C++ frames do not survive. This blocks the thread forever, as 3.14 does.
template <class Call>
void park_if_exiting(const Call& call) noexcept {
  try {
    call();
  } catch (...) {
    for (;;) pause();
  }
}

/// Calls a Python function, and is safe while the interpreter exits.
nb::object call(nb::handle function, const nb::tuple& arguments = {});

/// Releases the GIL for its lifetime.
class WithoutGil {
 public:
  WithoutGil() noexcept : state_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

template <class Action>
auto without_gil(const Action& action) {
  const WithoutGil released;
  return action();
}

/// Holds the GIL, unless the thread is unknown to Python or the interpreter is exiting.
class GilIfPossible {
 public:
  GilIfPossible() noexcept;
  ~GilIfPossible();
  GilIfPossible(const GilIfPossible&) = delete;
  GilIfPossible& operator=(const GilIfPossible&) = delete;

  explicit operator bool() const noexcept { return held_; }

 private:
  bool held_ = false;
  PyGILState_STATE state_{};
};

/// The base class of objects whose destructor needs the GIL.
class PythonOwned {
 public:
  virtual ~PythonOwned() = default;

  /// Destroys `owned` now if this is a Python thread, or else queues it for the main thread. Once
  /// the interpreter has exited, the object is leaked.
  static void dispose(PythonOwned* owned) noexcept;
  /// Destroys the objects that other threads have queued. The caller must hold the GIL.
  static void dispose_pending() noexcept;

 private:
  PythonOwned* next_ = nullptr;
};

/// Returns a reference to `object` that any thread may drop.
std::shared_ptr<const nb::object> keep_alive(nb::handle object);

/// Runs `work` without the GIL on a new Python thread, which does not delay the interpreter's exit.
void start_daemon_thread(void (*work)());

/// Lets Ctrl-C end host waits, and notes the interpreter's exit.
void attach_to_interpreter();

}  // namespace nock::python
