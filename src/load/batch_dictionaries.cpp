#include "load/batch_dictionaries.hpp"

#include "exchange/view_or_copy.hpp"

namespace nock::detail {

void BatchDictionaries::update(std::span<const std::size_t> parts, const MemoryLimiter& limiter) {
  for (std::size_t i = 0; i < resident_.size(); ++i) {
    Resident& resident = resident_[i];
    if (parts[i] <= resident.parts) continue;
    const LoaderDictionary& dictionary = *columns_->coded[i].dictionary;
    const FieldPtr& type = dictionary.type();
    DeviceArrayPtr values = join_as(type, dictionary.parts(resident.parts, parts[i]), spec_,
                                    resident.values ? nullptr : &limiter)
                                .data;
    if (resident.values)
      values = join_as(type, std::array{resident.values, values}, spec_, &limiter).data;
    values->synchronize();
    resident = {parts[i], std::move(values)};
  }
}

void BatchDictionaries::attach(DeviceArray& batch) const {
  batch.field = columns_->batch_type;
  for (std::size_t i = 0; i < resident_.size(); ++i) {
    if (const DeviceArrayPtr& values = resident_[i].values)
      node_at(batch.array, columns_->coded[i].steps).dictionary = {values, &values->array};
  }
}

}  // namespace nock::detail
