/// This header adds the methods of Arrow's PyCapsule interface to `Batch` and `Column`.
#pragma once

#include "arguments.hpp"

namespace nock::python {

/// Binds `__arrow_c_schema__` and the four methods that export data.
template <class Chunk>
void bind_capsule_methods(nb::class_<Chunk>& type);

}  // namespace nock::python
