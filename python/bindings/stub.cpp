/// nanobind fixes a function's docstring when it is bound, and answers a wrong argument with a list
/// of overloads. This file defines a wrapper that changes both, and adds no frame to the stack.
#include "stub.hpp"

#include <structmember.h>

#include <array>
#include <cstddef>
#include <exception>
#include <span>

namespace nock::python {
namespace {

/// Wrappers live as long as the module, so they never drop their references.
struct Wrapper {
  PyObject header;
  vectorcallfunc vectorcall;
  /// This holds `__doc__`, `__wrapped__` and the like.
  PyObject* attributes;
  PyObject* native;
};

/// This is `types.MethodType`, since Python's stable ABI lacks `PyMethod_New`.
PyObject* method_type = nullptr;

PyObject* call_native(PyObject* self, PyObject* const* arguments, std::size_t positional,
                      PyObject* keywords) noexcept {
  const auto& wrapper = *reinterpret_cast<Wrapper*>(self);
  PyObject* result = PyObject_Vectorcall(wrapper.native, arguments, positional, keywords);
  if (result || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return result;
  try {
    nb::python_error error;
    const nb::tuple names = keywords ? nb::borrow<nb::tuple>(keywords) : nb::tuple{};
    const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(positional)) + names.size();
    nb::list values;
    for (PyObject* value : std::span{arguments, count}) values.append(nb::handle{value});
    call(nb::module_::import_("nock._wrong_arguments").attr("reword"),
         nb::make_tuple(nb::handle{self}, error.value(), values, names));
    error.restore();
  } catch (nb::python_error& failure) {
    failure.restore();
  } catch (const std::exception& failure) {
    PyErr_SetString(PyExc_RuntimeError, failure.what());
  }
  return nullptr;
}

/// A function has `__get__` only so that `help` takes it for one.
PyObject* get_function(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) noexcept {
  return Py_NewRef(self);
}

PyObject* get_method(PyObject* self, PyObject* instance, PyObject* /*type*/) noexcept {
  if (!instance || instance == Py_None) return Py_NewRef(self);
  return PyObject_CallFunctionObjArgs(method_type, self, instance, nullptr);
}

PyObject* repr_of(PyObject* self) noexcept {
  const auto name = nb::steal(PyObject_GetAttrString(self, "__qualname__"));
  return name.is_valid() ? PyUnicode_FromFormat("<nock function %S>", name.ptr()) : nullptr;
}

nb::object wrapper_type(const char* name, descrgetfunc get, unsigned long flags) {
  static std::array<PyMemberDef, 3> members{
      {{"__vectorcalloffset__", T_PYSSIZET, offsetof(Wrapper, vectorcall), READONLY, nullptr},
       {"__dictoffset__", T_PYSSIZET, offsetof(Wrapper, attributes), READONLY, nullptr},
       {}}};
  std::array<PyType_Slot, 5> slots{{{Py_tp_members, members.data()},
                                    {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                    {Py_tp_descr_get, reinterpret_cast<void*>(get)},
                                    {Py_tp_repr, reinterpret_cast<void*>(repr_of)},
                                    {}}};
  flags |=
      Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  PyType_Spec spec{name, sizeof(Wrapper), 0, static_cast<unsigned>(flags), slots.data()};
  auto type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error{};
  return type;
}

}  // namespace

void apply_stub(nb::module_& module) {
  method_type = nb::object{nb::module_::import_("types").attr("MethodType")}.release().ptr();
  const nb::object function = wrapper_type("nock._core.function", get_function, 0);
  const nb::object method =
      wrapper_type("nock._core.method", get_method, Py_TPFLAGS_METHOD_DESCRIPTOR);
  const auto wrap = [function, method](nb::object native, bool is_method) {
    auto* type = reinterpret_cast<PyTypeObject*>((is_method ? method : function).ptr());
    auto made = nb::steal(PyType_GenericAlloc(type, 0));
    if (!made.is_valid()) throw nb::python_error{};
    auto& wrapper = *reinterpret_cast<Wrapper*>(made.ptr());
    wrapper.vectorcall = call_native;
    wrapper.native = native.release().ptr();
    return made;
  };
  nb::module_::import_("nock._stub").attr("apply")(module, nb::cpp_function(wrap));
}

nb::type_slots wrapped_init() {
  // nanobind leaves out its shortcut if this slot is given. Binding `__init__` then replaces it.
  static const std::array<PyType_Slot, 2> slots{
      {{Py_tp_init, PyType_GetSlot(&PyBaseObject_Type, Py_tp_init)}, {}}};
  return nb::type_slots{slots.data()};
}

}  // namespace nock::python
