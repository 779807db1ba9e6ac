#include "types/type_name.hpp"

#include <array>
#include <utility>

#include "base/json.hpp"
#include "base/strings.hpp"
#include "nock/arrow_abi.h"

namespace nock::detail {
namespace {

constexpr std::size_t longest = 400;

/// Returns the name of a format without parameters, or an empty string.
std::string_view plain_name(std::string_view format) {
  using Row = std::pair<std::string_view, std::string_view>;
  static constexpr auto names = std::to_array<Row>({
      {"n", "null"},
      {"b", "bool"},
      {"c", "int8"},
      {"s", "int16"},
      {"i", "int32"},
      {"l", "int64"},
      {"C", "uint8"},
      {"S", "uint16"},
      {"I", "uint32"},
      {"L", "uint64"},
      {"e", "halffloat"},
      {"f", "float"},
      {"g", "double"},
      {"u", "string"},
      {"U", "large_string"},
      {"vu", "string_view"},
      {"z", "binary"},
      {"Z", "large_binary"},
      {"vz", "binary_view"},
      {"tdD", "date32[day]"},
      {"tdm", "date64[ms]"},
      {"tts", "time32[s]"},
      {"ttm", "time32[ms]"},
      {"ttu", "time64[us]"},
      {"ttn", "time64[ns]"},
      {"tDs", "duration[s]"},
      {"tDm", "duration[ms]"},
      {"tDu", "duration[us]"},
      {"tDn", "duration[ns]"},
      {"tiM", "month_interval"},
      {"tiD", "day_time_interval"},
      {"tin", "month_day_nano_interval"},
      {"+s", "struct"},
      {"+l", "list"},
      {"+L", "large_list"},
      {"+vl", "list_view"},
      {"+vL", "large_list_view"},
  });
  for (const auto& [known, name] : names) {
    if (known == format) return name;
  }
  return {};
}

std::string fixed_width_name(const Field& field) {
  const std::string_view format = field.format;
  if (format.starts_with("w:")) return str_cat("fixed_size_binary[", field.layout.width, "]");
  if (format.starts_with("d:")) {
    const std::size_t comma = format.find(',');
    const std::string_view rest = format.substr(comma + 1);
    return str_cat("decimal", 8 * field.layout.width, "(", format.substr(2, comma - 2), ", ",
                   rest.substr(0, rest.find(',')), ")");
  }
  if (!format.starts_with("ts")) return std::string{plain_name(format)};
  return str_cat("timestamp[", format[2] == 's' ? "" : format.substr(2, 1), "s",
                 format.size() > 4 ? ", tz=" : "", format.substr(4), "]");
}

std::string spelled(const Field& field);

/// Returns the children with their names, in angle brackets.
std::string members(const Field& field) {
  std::string out = "<";
  for (std::size_t i = 0; i < field.children.size() && out.size() <= longest; ++i) {
    const Field& child = field.children[i];
    out += str_cat(i == 0 ? "" : ", ", child.name, ": ", spelled(child),
                   (child.flags & ARROW_FLAG_NULLABLE) == 0 ? " not null" : "");
    if (i < field.layout.type_ids.size()) out += str_cat("=", field.layout.type_ids[i]);
  }
  return out + ">";
}

std::string map_name(const Field& map) {
  const auto unusual = [](const Field& part, std::string_view usual) {
    return part.name == usual ? "" : str_cat(" ('", part.name, "')");
  };
  const Field& entries = map.children.at(0);
  const Field& key = entries.children.at(0);
  const Field& value = entries.children.at(1);
  return str_cat("map<", spelled(key), unusual(key, "key"), ", ", spelled(value),
                 unusual(value, "value"),
                 (map.flags & ARROW_FLAG_MAP_KEYS_SORTED) != 0 ? ", keys_sorted" : "",
                 unusual(entries, "entries"), ">");
}

std::string storage_name(const Field& field) {
  if (field.dictionary) {
    return str_cat("dictionary<values=", spelled(*field.dictionary),
                   ", indices=", plain_name(field.format),
                   ", ordered=", (field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 ? 1 : 0, ">");
  }
  if (field.layout.is_map) return map_name(field);
  switch (field.layout.kind) {
    case Kind::fixed: return fixed_width_name(field);
    case Kind::list:
    case Kind::list_view:
    case Kind::structure: return str_cat(plain_name(field.format), members(field));
    case Kind::fixed_list:
      return str_cat("fixed_size_list", members(field), "[", field.layout.width, "]");
    case Kind::sparse_union: return "sparse_union" + members(field);
    case Kind::dense_union: return "dense_union" + members(field);
    case Kind::run_end:
      return str_cat("run_end_encoded<run_ends: ", spelled(field.children.at(0)),
                     ", values: ", spelled(field.children.at(1)), ">");
    default: return std::string{plain_name(field.format)};
  }
}

/// Returns the parameters that PyArrow shows for Arrow's own extension types.
std::string extension_parameters(const Field& field, std::string_view extension) {
  const std::string_view json = field.metadata_value("ARROW:extension:metadata");
  if (extension == "arrow.opaque") {
    const auto text = [&](const char* key) {
      return str_cat(", ", key, "=", json_string(json_member(json, key)).value_or(""));
    };
    return str_cat("[storage_type=", storage_name(field), text("type_name"), text("vendor_name"),
                   "]");
  }
  if (extension != "arrow.fixed_shape_tensor" || field.layout.kind != Kind::fixed_list) return {};
  std::string out = "[value_type=" + spelled(field.children.at(0));
  for (const std::string_view key : {"shape", "permutation", "dim_names"}) {
    std::string list;
    for (const std::string_view each : json_elements(json_member(json, key)))
      list += str_cat(list.empty() ? "" : ",", json_string(each).value_or(std::string{each}));
    if (!list.empty() || key == "shape") out += str_cat(", ", key, "=[", list, "]");
  }
  return out + "]";
}

std::string spelled(const Field& field) {
  const std::string_view extension = field.metadata_value("ARROW:extension:name");
  if (extension.empty()) return storage_name(field);
  return str_cat("extension<", extension, extension_parameters(field, extension), ">");
}

std::string difference(const Field& given, const Field& wanted, const Path& path) {
  if (given.format == wanted.format && given.children.size() == wanted.children.size()) {
    for (std::size_t i = 0; i < given.children.size(); ++i) {
      const Field& child = given.children[i];
      if (child.name != wanted.children[i].name) {
        return str_cat(path.describe(), " has ", quote(child.name), " in place of ",
                       quote(wanted.children[i].name));
      }
      if (!same_type(child, wanted.children[i]))
        return difference(child, wanted.children[i], path.child(given, i));
    }
  }
  return str_cat(path.describe(), " is ", type_name(given), ", not ", type_name(wanted));
}

}  // namespace

std::string type_name(const Field& field) { return printable(spelled(field), longest); }

std::string type_difference(const Field& given, const Field& wanted) {
  return difference(given, wanted, Path{.name = given.name});
}

}  // namespace nock::detail
