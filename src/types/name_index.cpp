#include "types/name_index.hpp"

#include <memory>
#include <unordered_map>

#include "types/field.hpp"

namespace nock::detail {

/// The keys point into the children's names.
struct NameIndex::Table {
  std::unordered_map<std::string_view, std::size_t> positions;
};

void NameIndex::clear() noexcept {
  if (table_.load(std::memory_order_relaxed)) delete table_.exchange(nullptr);
}

std::size_t child_named(const Field& parent, std::string_view name) {
  // Among this many children, a search is quicker than building a table.
  constexpr std::size_t few = 64;
  const auto& children = parent.children;
  if (children.size() <= few) {
    std::size_t found = NameIndex::none;
    for (std::size_t i = 0; i < children.size(); ++i) {
      if (children[i].name == name) found = found == NameIndex::none ? i : NameIndex::several;
    }
    return found;
  }
  const NameIndex::Table* table = parent.names.table_.load();
  if (!table) {
    auto built = std::make_unique<NameIndex::Table>();
    built->positions.reserve(children.size());
    for (std::size_t i = 0; i < children.size(); ++i) {
      const auto [entry, is_new] = built->positions.emplace(children[i].name, i);
      if (!is_new) entry->second = NameIndex::several;
    }
    // If another thread was quicker, its table is used.
    if (parent.names.table_.compare_exchange_strong(table, built.get())) table = built.release();
  }
  const auto found = table->positions.find(name);
  return found == table->positions.end() ? NameIndex::none : found->second;
}

}  // namespace nock::detail
