#include "transfer/checked_output.hpp"

#include <map>

#include "base/strings.hpp"

namespace nock::detail {
namespace {

using Names = std::map<const Buffer*, std::string>;

const char* role_name(Role role) noexcept {
  switch (role) {
    case Role::validity: return "validity";
    case Role::offsets: return "offsets";
    case Role::bytes: return "bytes";
    case Role::type_ids: return "type ids";
    default: return "values";
  }
}

void name_buffers(const Field& field, const Array& array, const Path& path, Names& names) {
  const auto add = [&](const Buffer& buffer, Role role) {
    if (buffer.size > 0) names[&buffer] = str_cat(path.describe(), " (", role_name(role), ")");
  };
  for (std::size_t i = 0; i < array.buffers.size(); ++i) {
    add(array.buffers[i], layout_spec(field.layout.kind).roles[i]);
  }
  for (const Buffer& buffer : array.data_buffers) add(buffer, Role::bytes);
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    name_buffers(field.children[i], array.children[i], path.child(field, i), names);
  }
  if (array.dictionary)
    name_buffers(*field.dictionary, *array.dictionary, path.dictionary(), names);
}

}  // namespace

std::vector<BufferRequest> checked_buffers(const Plan& plan, const Array& out) {
  Names names;
  name_buffers(*plan.field, out, Path{.name = plan.field->name}, names);
  std::vector<BufferRequest> wanted;
  wanted.reserve(plan.placements.size());
  for (const auto& [buffer, at] : plan.placements) {
    wanted.push_back({names[buffer], buffer->size, buffer_alignment, true});
  }
  return wanted;
}

}  // namespace nock::detail
