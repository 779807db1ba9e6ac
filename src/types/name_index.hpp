/// Finds a field's children by name, in constant time however many there are.
#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>

namespace nock::detail {

struct Field;

/// The table behind `child_named`, which the first lookup in a wide field builds. A copy starts
/// without one, so a copied field may be changed until it is first searched.
class NameIndex {
 public:
  static constexpr std::size_t none = -1;
  static constexpr std::size_t several = -2;

  NameIndex() = default;
  NameIndex(const NameIndex& /*other*/) noexcept {}
  NameIndex& operator=(const NameIndex& other) noexcept {
    if (this != &other) clear();
    return *this;
  }
  ~NameIndex() { clear(); }

 private:
  friend std::size_t child_named(const Field& parent, std::string_view name);
  struct Table;

  void clear() noexcept;

  mutable std::atomic<const Table*> table_ = nullptr;
};

/// Returns the position of the child with this name, or `NameIndex::none` or `NameIndex::several`.
std::size_t child_named(const Field& parent, std::string_view name);

}  // namespace nock::detail
