/// Spells types for people.
#pragma once

#include <string>

#include "types/field.hpp"

namespace nock::detail {

/// Returns the type as PyArrow prints it, such as "list<item: string>". Control bytes in names are
/// escaped, and a very long type is cut short with "...".
std::string type_name(const Field& field);

/// Describes the first place where `same_type` fails, as in "column 'x' is int32, not int64".
std::string type_difference(const Field& given, const Field& wanted);

}  // namespace nock::detail
