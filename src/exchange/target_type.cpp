#include "exchange/target_type.hpp"

#include <set>

#include "cdata/import.hpp"
#include "exchange/cudf_nulls.hpp"
#include "exchange/cudf_types.hpp"
#include "types/invalid.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// Returns the nearest format that `layouts` allow. Where it is narrower, the data may turn out not
/// to fit.
std::string_view nearest(const Layouts& layouts, std::string_view format,
                         bool has_dictionary) noexcept {
  struct Step {
    std::string_view from;
    std::string_view to;
    bool Layouts::* allowed;
  };
  static constexpr auto steps = std::to_array<Step>({
      {"vu", "u", &Layouts::views},
      {"vz", "z", &Layouts::views},
      {"U", "u", &Layouts::large_strings},
      {"Z", "z", &Layouts::large_strings},
      {"+vl", "+l", &Layouts::list_views},
      {"+vL", "+L", &Layouts::list_views},
      {"+vL", "+vl", &Layouts::large_lists},
      {"+L", "+l", &Layouts::large_lists},
      {"C", "s", &Layouts::unsigned_codes},
      {"S", "i", &Layouts::unsigned_codes},
      {"I", "i", &Layouts::unsigned_codes},
      {"L", "l", &Layouts::unsigned_codes},
  });
  if (layouts.for_cudf && format.starts_with("+w:")) return "+l";
  for (const Step& step : steps) {
    const bool applies = has_dictionary == (step.allowed == &Layouts::unsigned_codes);
    const bool is_allowed =
        layouts.*step.allowed && (!layouts.for_cudf || Layouts::cudf().*step.allowed);
    if (applies && format == step.from && !is_allowed) format = step.to;
  }
  return format;
}

/// Changes every format in `field` to one that `layouts` allow. Returns whether anything changed.
bool restrict_to(const Layouts& layouts, Field& field, const Path& path) {
  const std::string format{nearest(layouts, field.format, field.dictionary != nullptr)};
  bool changed = format != field.format;
  field.set_format(format);
  for (std::size_t i = 0; i < field.children.size(); ++i)
    changed |= restrict_to(layouts, field.children[i], path.child(field, i));
  if (field.dictionary) {
    auto values = std::make_shared<Field>(*field.dictionary);
    changed |= restrict_to(layouts, *values, path.dictionary());
    field.dictionary = std::move(values);
  }
  if (changed) field.require_flexible_storage("converted", path);
  return changed;
}

bool holds_same_values(const Field& from, const Field& to, bool is_run_ends) noexcept {
  const auto both = [&](Kind one, Kind other) {
    const auto is_either = [&](const Layout& each) {
      return (each.kind == one || each.kind == other) && !each.is_map;
    };
    return is_either(from.layout) && is_either(to.layout);
  };
  if (from.dictionary || to.dictionary) return from.dictionary && to.dictionary;
  return from.format == to.format || is_run_ends || both(Kind::list, Kind::list_view) ||
         (both(Kind::binary, Kind::binary_view) && from.layout.is_text == to.layout.is_text);
}

/// Throws if a name has moved. Fields are matched by position, so it would get another field's
/// values.
void check_order(const Field& from, const Field& to, const Path& path) {
  std::set<std::string_view> replaced;
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    if (from.children[i].name != to.children[i].name) replaced.insert(from.children[i].name);
  }
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    const std::string& name = to.children[i].name;
    if (name == from.children[i].name || !replaced.contains(name)) continue;
    throw Unsupported{str_cat(path.describe(), " has ", quote(name),
                              " in another position than the schema does; ",
                              "a schema matches fields by position, so give it the order of the "
                              "data, or first select a batch's columns in its order")};
  }
}

void check_convertible(const Field& from, const Field& to, const Path& path,
                       bool is_run_ends = false) {
  if (!holds_same_values(from, to, is_run_ends)) {
    throw Unsupported{
        str_cat(path.describe(), " is ", type_name(from), " and cannot become ", type_name(to),
                ": a schema converts between layouts of the same values, and casts nothing")};
  }
  if (from.children.size() != to.children.size()) {
    throw InvalidArgument{str_cat(path.describe(), " has ", from.children.size(),
                                  " fields, but the requested schema has ", to.children.size())};
  }
  check_order(from, to, path);
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    check_convertible(from.children[i], to.children[i], path.child(from, i),
                      from.layout.kind == Kind::run_end && i == 0);
  }
  if (from.dictionary) check_convertible(*from.dictionary, *to.dictionary, path.dictionary());
}

}  // namespace

FieldPtr target_type(const FieldPtr& field, const Options& options) {
  FieldPtr target = field;
  if (options.schema) {
    target = import_schema(*options.schema, Root::any);
    check_convertible(*field, *target, Path{.name = field->name});
  }
  const Layouts& layouts = options.layouts;
  if (layouts == Layouts{} && !layouts.for_cudf) return target;
  const Path path{.name = field->name};
  if (layouts.for_cudf) require_cudf_types(*target, path);
  auto restricted = std::make_shared<Field>(*target);
  bool changed = restrict_to(layouts, *restricted, path);
  if (layouts.for_cudf) changed |= allow_cudf_nulls(*restricted);
  return changed ? restricted : target;
}

bool allows(const Layouts& layouts, std::string_view format, bool has_dictionary) noexcept {
  return nearest(layouts, format, has_dictionary) == format;
}

std::string first_difference(const Field& from, const Field& to, const Path& path) {
  if (from.format != to.format) {
    return str_cat(path.describe(), " from ", type_name(from), " to ", type_name(to));
  }
  for (std::size_t i = 0; i < from.children.size(); ++i) {
    if (same_formats(from.children[i], to.children[i])) continue;
    return first_difference(from.children[i], to.children[i], path.child(from, i));
  }
  return from.dictionary ? first_difference(*from.dictionary, *to.dictionary, path.dictionary())
                         : "";
}

}  // namespace nock::detail
