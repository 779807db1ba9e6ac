/// The public `Vocabulary`.
#include "nock/encode.hpp"

#include "compute/vocabulary_table.hpp"
#include "device/access.hpp"
#include "nock/column.hpp"

namespace nock {

Vocabulary::Vocabulary(const Column& values)
    : table_(std::make_shared<const detail::VocabularyTable>(*detail::Access::impl(values), nullptr,
                                                             "a vocabulary's values")) {}

Vocabulary::Vocabulary(const Column& values, const Column& ids)
    : table_(std::make_shared<const detail::VocabularyTable>(*detail::Access::impl(values),
                                                             detail::Access::impl(ids).get(),
                                                             "a vocabulary's values")) {}

std::int32_t Vocabulary::unknown() const noexcept { return table_->unknown(); }

}  // namespace nock
