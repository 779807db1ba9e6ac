#include "capsules.hpp"

#include <cerrno>
#include <string>

#include "nock/error.hpp"

namespace nock::python {
namespace {

template <class Struct>
struct Original final : PythonOwned {
  Original() = default;
  Original(const Original&) = delete;
  Original& operator=(const Original&) = delete;
  ~Original() override { release_if_live(value); }

  static Struct* of(const Struct* wrapper) noexcept {
    return &static_cast<Original*>(wrapper->private_data)->value;
  }

  Struct value{};
};

template <class Struct>
void wrap(Struct& wrapper);

/// Calls one of the original stream's getters, and wraps what it yields.
template <auto Getter, class Stream, class Out>
int get_wrapped(Stream* stream, Out* out) noexcept {
  Stream* original = Original<Stream>::of(stream);
  int status = 0;
  parking_at_exit([&] { status = (original->*Getter)(original, out); });
  try {
    if (status == 0) wrap(releasable(*out));
    return status;
  } catch (const std::bad_alloc&) {
    release_if_live(*out);
    return ENOMEM;
  }
}

template <class Struct>
void wrap(Struct& wrapper) {
  if (!wrapper.release) return;
  auto* original = new Original<Struct>;
  original->value = wrapper;
  wrapper.private_data = original;
  wrapper.release = [](Struct* self) {
    self->release = nullptr;
    PythonOwned::dispose(static_cast<Original<Struct>*>(self->private_data));
  };
  if constexpr (requires { wrapper.get_next; }) {
    if (wrapper.get_schema) wrapper.get_schema = get_wrapped<&Struct::get_schema>;
    if (wrapper.get_next) wrapper.get_next = get_wrapped<&Struct::get_next>;
    if (!wrapper.get_last_error) return;
    wrapper.get_last_error = [](Struct* self) {
      return Original<Struct>::of(self)->get_last_error(Original<Struct>::of(self));
    };
  }
}

}  // namespace

void* open_capsule(nb::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) != 0) return PyCapsule_GetPointer(capsule.ptr(), name);
  throw InvalidArray{std::string{"the producer must return a capsule named '"} + name +
                     "', but returned " + nb::repr(capsule).c_str()};
}

template <class Struct>
Struct* take(nb::handle capsule) {
  auto* value = peek<Struct>(capsule);
  wrap(releasable(*value));
  return value;
}

template ArrowSchema* take(nb::handle);
template ArrowArray* take(nb::handle);
template ArrowDeviceArray* take(nb::handle);
template ArrowArrayStream* take(nb::handle);
template ArrowDeviceArrayStream* take(nb::handle);

}  // namespace nock::python
