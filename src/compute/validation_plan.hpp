/// Turns an array into checks for the validation kernel, and the kernel's results into errors.
#pragma once

#include <deque>
#include <vector>

#include "kernels/check.hpp"
#include "transfer/plan/plan.hpp"

namespace nock::detail {

/// The checks that an array's contents must pass, and the error to report when one fails.
class ValidationPlan {
 public:
  ValidationPlan(const Field& field, const Array& array, PlanSource& source);

  /// Returns the checks, split into tiles of similar cost. Their `table` pointers point into
  /// `tables`, which is a copy of `tables()`.
  [[nodiscard]] std::vector<Check> tiles(const std::byte* tables) const;
  /// Returns the lookup tables, which the caller must copy to where the checks will run.
  [[nodiscard]] const std::vector<std::byte>& tables() const noexcept { return tables_; }
  /// Takes one result for each tile, and throws `InvalidArray` for the first error.
  void throw_if_invalid(std::span<const CheckResult> results) const;

 private:
  struct Entry {
    Check check;
    const Array* array = nullptr;
    const Path* path = nullptr;
    /// Where the check's table starts in `tables_`, or -1 if it has none.
    int64_t table_at = -1;
    /// If the rows may not be null, this names them for the error message.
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
