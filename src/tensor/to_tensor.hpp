/// Columns as tensors: in place where they already are one, and else by a cast.
#pragma once

#include "tensor/device_tensor.hpp"

namespace nock::detail {

/// Queues nothing, and so leaves `ready` to the caller. Throws `Unsupported` if a copy is needed.
StoredTensor view_as_tensor(const Stored& column);

MadeTensor to_tensor(const Stored& column, const CastOptions& options, const StreamRef& stream);
MadeTensor to_matrix(const Stored& batch, const MatrixOptions& options, const StreamRef& stream);
MadeTensor mask_of(const Stored& column, const StreamRef& stream);
MadeTensor codes_of(const Stored& column, const CastOptions& options, const StreamRef& stream);

/// The data as it is if a kernel may load its numbers whole, and else a copy.
Stored aligned_for_kernels(const Stored& data, const StreamRef& stream);

}  // namespace nock::detail
