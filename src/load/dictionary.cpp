#include "load/dictionary.hpp"

#include "base/strings.hpp"
#include "compute/take.hpp"
#include "memory/zeros.hpp"

namespace nock::detail {

LoaderDictionary::LoaderDictionary(FieldPtr type)
    : type_(std::move(type)), parts_{join_on_host(type_, {})} {}

LoaderDictionary::LoaderDictionary(const DeviceArray& categories) {
  const auto type = plain_field(categories.field->format);
  type->flags = ARROW_FLAG_NULLABLE;
  type_ = type;
  const DeviceArrayPtr known = join_on_host(type_, std::array{&categories});
  DeviceArray unknown = *known;
  unknown.array = slice(*type_, known->array, 0, 1);
  unknown.array.packed = false;
  unknown.array.null_count = 1;
  unknown.array.buffers[0] = {zeros_in(ResolvedDevice::cpu()), 1};
  parts_ = {join_on_host(type_, std::array<const DeviceArray*, 2>{known.get(), &unknown})};
}

std::vector<std::int32_t> LoaderDictionary::add(const Field& codes, const DeviceArrayPtr& values,
                                                const Path& path) {
  const Lock lock{mutex_};
  const int64_t known = memo_.size();
  try {
    const auto added = memo_.add(*type_, values->array, path);
    if ((codes.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 && !added.keeps_order) {
      throw Unsupported{
          str_cat(path.describe(),
                  ": its chunks have ordered dictionaries that disagree; name it in categories")};
    }
    if (memo_.size() > INT32_MAX)
      throw Unsupported{path.describe() + " has more values than int32 codes can name"};
    std::vector<std::int32_t> narrow(added.codes.begin(), added.codes.end());
    if (added.new_rows.empty()) return narrow;
    const auto rows = std::make_shared<const DeviceArray>(host_column("l", added.new_rows));
    DeviceArray part = *take_with_kernels(values, rows, {});
    part.field = type_;
    parts_.push_back(std::make_shared<const DeviceArray>(std::move(part)));
    return narrow;
  } catch (...) {
    // A later pass must not find codes for values that the parts lack.
    memo_.truncate(known);
    throw;
  }
}

std::size_t LoaderDictionary::part_count() const {
  const Lock lock{mutex_};
  return parts_.size();
}

std::vector<DeviceArrayPtr> LoaderDictionary::parts(std::size_t begin, std::size_t end) const {
  const Lock lock{mutex_};
  const auto wanted = std::span{parts_}.subspan(begin, end - begin);
  return {wanted.begin(), wanted.end()};
}

}  // namespace nock::detail
