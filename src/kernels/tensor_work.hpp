#pragma once

#include <variant>

#include "kernels/restride.hpp"
#include "kernels/row_lengths.hpp"
#include "kernels/tile.hpp"

namespace nock::detail {

/// One launch, whose blocks are independent of each other.
using TensorWork = std::variant<TileArgs, RowLengths, Restride>;

int64_t blocks_of(const TensorWork& work);
void run_on_host(const TensorWork& work, int64_t block) noexcept;

}  // namespace nock::detail
