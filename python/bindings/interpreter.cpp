#include "interpreter.hpp"

#include <atomic>
#include <utility>

#include "nock/wait.hpp"

namespace nock::python {
namespace {

constinit std::atomic<bool> exiting = false;
constinit std::atomic<PythonOwned*> pending = nullptr;

struct Reference final : PythonOwned {
  explicit Reference(nb::handle held) : object(nb::borrow(held)) {}
  nb::object object;
};

}  // namespace

WithoutGil::~WithoutGil() {
  park_if_exiting([&] { PyEval_RestoreThread(state_); });
}

GilIfPossible::GilIfPossible() noexcept {
  if (!Py_IsInitialized() || !PyGILState_GetThisThreadState()) return;
  park_if_exiting([&] { state_ = PyGILState_Ensure(); });
  held_ = true;
}

GilIfPossible::~GilIfPossible() {
  if (held_) PyGILState_Release(state_);
}

void PythonOwned::dispose(PythonOwned* owned) noexcept {
  if (const GilIfPossible gil; gil) {
    const nb::error_scope exception_in_flight;
    delete owned;
    return;
  }
  owned->next_ = pending;
  while (!pending.compare_exchange_weak(owned->next_, owned)) {
  }
  if (exiting) return;
  // If Python's queue is full, the next call that gets through, or `trim`, does the work.
  const auto dispose_all = [](void*) {
    dispose_pending();
    return 0;
  };
  static_cast<void>(Py_AddPendingCall(dispose_all, nullptr));
}

void PythonOwned::dispose_pending() noexcept {
  for (PythonOwned* owned = pending.exchange(nullptr); owned;) {
    delete std::exchange(owned, owned->next_);
  }
}

nb::object call(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  park_if_exiting([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (!result) throw nb::python_error{};
  return nb::steal(result);
}

std::shared_ptr<const nb::object> keep_alive(nb::handle object) {
  const std::shared_ptr<Reference> reference{new Reference{object}, PythonOwned::dispose};
  return {reference, &reference->object};
}

void start_daemon_thread(void (*work)()) {
  // nanobind would report one of its own functions as leaked, if the thread outlives it.
  static PyMethodDef method{
      "work",
      [](PyObject* capsule, PyObject* /*arguments*/) {
        without_gil(reinterpret_cast<void (*)()>(PyCapsule_GetPointer(capsule, nullptr)));
        return nb::none().release().ptr();
      },
      METH_NOARGS, nullptr};
  const nb::capsule capsule{reinterpret_cast<void*>(work)};
  const nb::object function = nb::steal(PyCFunction_New(&method, capsule.ptr()));
  if (!function.is_valid()) throw nb::python_error{};
  nb::module_::import_("_thread").attr("start_new_thread")(function, nb::tuple{});
}

void attach_to_interpreter() {
  set_interrupt_check([] {
    if (const GilIfPossible gil; gil && PyErr_CheckSignals() != 0) throw nb::python_error{};
  });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    exiting = true;
    PythonOwned::dispose_pending();
  }));
}

}  // namespace nock::python
