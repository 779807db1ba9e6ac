#pragma once

#include <deque>
#include <vector>

#include "kernels/check.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// The rules that an array's contents must keep, and what it means when one is broken.
class ValidationPlan {
 public:
  ValidationPlan(const Field& field, const Array& array, PlanSource& source);

  /// The rules in parts of similar cost, whose `table` is to be found in `tables`.
  [[nodiscard]] std::vector<Check> tiles(const std::byte* tables) const;
  /// To be put where the rules will run.
  [[nodiscard]] const std::vector<std::byte>& tables() const noexcept { return tables_; }
  /// Takes one finding for each tile. Throws for the first fault.
  void throw_if_invalid(std::span<const CheckResult> results) const;

 private:
  struct Entry {
    Check check;
    const Array* array = nullptr;
    const Path* path = nullptr;
    /// Where its table starts, if it has one.
    int64_t table_at = -1;
    /// What the rows are, if they may not be null.
    const char* never_null = nullptr;

    [[nodiscard]] int64_t tile_size() const noexcept;
    [[nodiscard]] int64_t tile_count() const noexcept;
  };

  void add_node(const Field& field, const Array& array, const Path& path, const char* never_null);
  void add_own_checks(const Field& field, const Array& array, const Path& path);
  Entry& add(CheckKind kind, const Field& field, const Array& array, const Path& path);
  void add_offsets(const Field& field, const Array& array, const Path& path);
  void add_views(const Field& field, const Array& array, const Path& path);
  void add_union(const Field& field, const Array& array, const Path& path);
  void attach(Entry& entry, std::span<const std::byte> table);
  static void throw_if_invalid(const Entry& entry, const CheckResult& result);

  PlanSource& source_;
  std::deque<Path> paths_;
  std::vector<Entry> entries_;
  std::vector<std::byte> tables_;
};

}  // namespace nock::detail
