/// Spells types for people.
#pragma once

#include <string>

#include "types/field.hpp"

namespace nock::detail {

/// Returns the type as PyArrow prints it, such as "list<item: string>". Control bytes in names are
/// escaped, and a very long type is cut short with "...".
std::string type_name(const Field& field);

}  // namespace nock::detail
