/// Works out the type of a result from the schema and the layouts that the caller asked for.
#pragma once

#include "nock/options.hpp"
#include "types/field.hpp"

namespace nock::detail {

/// Returns the type that `options` ask of data of type `field`, or `field` itself if they change
/// nothing. Throws unless that type is another layout of the same values.
FieldPtr target_type(const FieldPtr& field, const Options& options);

/// Returns whether `layouts` allow a node of `format`.
bool allows(const Layouts& layouts, std::string_view format, bool has_dictionary) noexcept;

/// Describes the first node whose format differs, as in "column 'x' from binary to large_binary".
std::string first_difference(const Field& from, const Field& to, const Path& path);

}  // namespace nock::detail
