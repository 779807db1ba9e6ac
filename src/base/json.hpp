/// Reads the JSON that producers put in a schema's metadata. Values are passed around as their own
/// text, and malformed text reads as if the value were absent.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nock::detail {

/// Returns the value of one of an object's own keys, or an empty string.
std::string_view json_member(std::string_view object, std::string_view key);
/// Returns the values in an array.
std::vector<std::string_view> json_elements(std::string_view array);
/// Returns what a string stands for, in UTF-8. Any other value gives none.
std::optional<std::string> json_string(std::string_view value);

}  // namespace nock::detail
