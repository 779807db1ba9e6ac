#include "capsules.hpp"

#include <cerrno>
#include <string>

#include "nock/error.hpp"

namespace nock::python {
namespace {

/// Holds a producer's original struct, and releases it on a Python thread.
template <class Struct>
struct ProducerStruct final : PythonOwned {
  ProducerStruct() = default;
  ProducerStruct(const ProducerStruct&) = delete;
  ProducerStruct& operator=(const ProducerStruct&) = delete;
  ~ProducerStruct() override { release_if_live(value); }

  static Struct* of(const Struct* wrapper) noexcept {
    return &static_cast<ProducerStruct*>(wrapper->private_data)->value;
  }

  Struct value{};
};

template <class Struct>
void wrap(Struct& wrapper);

/// Calls one of the original stream's getters, and wraps what it yields.
template <auto Getter, class Stream, class Out>
int get_wrapped(Stream* stream, Out* out) noexcept {
  Stream* original = ProducerStruct<Stream>::of(stream);
  int status = 0;
  park_if_exiting([&] { status = (original->*Getter)(original, out); });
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
  auto* original = new ProducerStruct<Struct>;
  original->value = wrapper;
  wrapper.private_data = original;
  wrapper.release = [](Struct* self) {
    self->release = nullptr;
    PythonOwned::dispose(static_cast<ProducerStruct<Struct>*>(self->private_data));
  };
  if constexpr (requires { wrapper.get_next; }) {
    if (wrapper.get_schema) wrapper.get_schema = get_wrapped<&Struct::get_schema>;
    if (wrapper.get_next) wrapper.get_next = get_wrapped<&Struct::get_next>;
    if (!wrapper.get_last_error) return;
    wrapper.get_last_error = [](Struct* self) {
      return ProducerStruct<Struct>::of(self)->get_last_error(ProducerStruct<Struct>::of(self));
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
Struct* adopt_struct(nb::handle capsule) {
  auto* value = borrow_struct<Struct>(capsule);
  wrap(releasable(*value));
  return value;
}

template ArrowSchema* adopt_struct(nb::handle);
template ArrowArray* adopt_struct(nb::handle);
template ArrowDeviceArray* adopt_struct(nb::handle);
template ArrowArrayStream* adopt_struct(nb::handle);
template ArrowDeviceArrayStream* adopt_struct(nb::handle);

}  // namespace nock::python
