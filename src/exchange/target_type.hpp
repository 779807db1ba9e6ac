#pragma once

#include "nock/options.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// The type that `options` ask of data of type `field`; `field` itself if they change nothing.
/// Throws unless it is another layout of the same values.
FieldPtr target_type(const FieldPtr& field, const Options& options);

/// Whether a node of that format is among the layouts. `is_codes`: it has a dictionary.
bool allows(const Layouts& layouts, std::string_view format, bool is_codes) noexcept;

/// "column 'x' from 'vu' to 'u'", for the first node whose format differs.
std::string first_difference(const Field& from, const Field& to, const Path& path);

}  // namespace nock::detail
