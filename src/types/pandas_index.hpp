/// Tells a pandas frame's own columns from its index, which Arrow stores as further columns.
#pragma once

#include <cstddef>
#include <vector>

#include "types/field.hpp"

namespace nock::detail {

/// Returns the position of each of the batch's columns, except those that its pandas metadata names
/// as the index.
std::vector<std::size_t> data_columns(const Field& batch);

/// Makes `data_columns` keep the index of a batch whose columns were chosen by name. The pandas
/// metadata stays as it is, so the batch still converts to the same frame.
void keep_index(Field& batch);

}  // namespace nock::detail
