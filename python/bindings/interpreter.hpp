/// The GIL and the interpreter's end, for code that any thread may run at any time.
#pragma once

#include <nanobind/nanobind.h>
// Every file must see the same casters.
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <memory>

namespace nock::python {

namespace nb = nanobind;

/// For C calls that may ask for the GIL. Before 3.14, Python ends a daemon thread that does so
/// during exit by unwinding it, which C++ frames do not survive. This parks it, as 3.14 does.
template <class Call>
void park_if_exiting(const Call& call) noexcept {
  try {
    call();
  } catch (...) {
    for (;;) pause();
  }
}

/// Calls somebody else's Python code.
nb::object call(nb::handle function, const nb::tuple& arguments = {});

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

/// Holds the GIL, unless this is no Python thread or the interpreter is ending.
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

/// Something whose destructor needs the GIL.
class PythonOwned {
 public:
  virtual ~PythonOwned() = default;

  /// Destroys it on a Python thread: this one if it is one, or else soon the main thread. Once the
  /// interpreter has ended, it is leaked.
  static void dispose(PythonOwned* owned) noexcept;
  /// Destroys what other threads have left. Needs the GIL.
  static void dispose_pending() noexcept;

 private:
  PythonOwned* next_ = nullptr;
};

/// A reference that any thread may drop.
std::shared_ptr<const nb::object> keep_alive(nb::handle object);

/// Lets Ctrl-C end host waits, and notes the interpreter's exit.
void attach_to_interpreter();

}  // namespace nock::python
