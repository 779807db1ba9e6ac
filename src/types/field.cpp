#include "types/field.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "nock/error.hpp"
#include "types/element.hpp"

namespace nock::detail {
namespace {

bool agree(const Field& left, const Field& right, bool names_too) noexcept {
  if (&left == &right) return true;
  if (left.format != right.format || !left.dictionary != !right.dictionary) return false;
  if (left.dictionary && !agree(*left.dictionary, *right.dictionary, names_too)) return false;
  return std::ranges::equal(left.children, right.children, [&](const Field& a, const Field& b) {
    return (!names_too || a.name == b.name) && agree(a, b, names_too);
  });
}

std::string dotted(const Path& path) {
  if (!path.parent) return std::string{path.name};
  const std::string above = dotted(*path.parent);
  const std::string own = path.name.empty() ? str_cat("#", path.index) : std::string{path.name};
  return above.empty() ? own : above + "." + own;
}

}  // namespace

std::string_view Field::metadata_value(std::string_view key) const noexcept {
  // Import has checked the metadata.
  std::string_view rest = metadata;
  const auto take = [&] {
    const auto size = static_cast<std::size_t>(
        load<std::int32_t>(reinterpret_cast<const std::byte*>(rest.data()), 0));
    const std::string_view taken{rest.data() + 4, size};
    rest.remove_prefix(4 + size);
    return taken;
  };
  rest.remove_prefix(std::min<std::size_t>(4, rest.size()));
  while (!rest.empty()) {
    const bool found = take() == key;
    if (const std::string_view value = take(); found) return value;
  }
  return {};
}

void Field::add_metadata(std::string_view key, std::string_view value) {
  const auto int32 = [](auto number) {
    const auto narrow = static_cast<std::int32_t>(number);
    return std::string{reinterpret_cast<const char*>(&narrow), sizeof narrow};
  };
  if (metadata.empty()) metadata = int32(0);
  const auto pairs = load<std::int32_t>(reinterpret_cast<const std::byte*>(metadata.data()), 0);
  metadata.replace(0, sizeof pairs, int32(pairs + 1));
  metadata += str_cat(int32(key.size()), key, int32(value.size()), value);
}

void Field::set_format(std::string_view new_format) {
  if (!parse_format(new_format, layout)) {
    throw InvalidArgument{str_cat(quote(new_format), " is not an Arrow format string")};
  }
  format = new_format;
}

void Field::require_flexible_storage(const char* change, const Path& path) const {
  const std::string_view extension = metadata_value("ARROW:extension:name");
  if (extension.empty() || extension == "arrow.json" || extension == "arrow.opaque") return;
  throw Unsupported{
      str_cat("the storage of ", path.describe(), " would have to be ", change,
              ", which its extension type ", quote(extension),
              " may misread; pass a schema that has the storage type you want in its place")};
}

std::shared_ptr<Field> plain_field(std::string_view format) {
  auto field = std::make_shared<Field>();
  field->set_format(format);
  return field;
}

std::size_t column_index(const Field& batch, int64_t index) {
  if (index >= 0 && index < std::ssize(batch.children)) return static_cast<std::size_t>(index);
  throw InvalidArgument{
      str_cat("there is no column ", index, " in a batch of ", batch.children.size())};
}

std::size_t column_named(const Field& batch, std::string_view name) {
  const std::size_t found = child_named(batch, name);
  if (found == NameIndex::none)
    throw InvalidArgument{str_cat("there is no column called ", quote(name))};
  if (found == NameIndex::several) {
    throw InvalidArgument{
        str_cat("several columns are called ", quote(name), "; choose by position")};
  }
  return found;
}

bool same_formats(const Field& left, const Field& right) noexcept {
  return agree(left, right, false);
}

bool same_type(const Field& left, const Field& right) noexcept { return agree(left, right, true); }

std::string Path::describe() const {
  const std::string full = dotted(*this);
  return full.empty() ? "the root array" : "column " + quote(full);
}

}  // namespace nock::detail
