/// Plans a copy in one walk over the tree, which trims every buffer to the rows in view and gives
/// it a position in a block. Planning moves nothing, and sees the source only through `PlanSource`.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "array/array.hpp"
#include "kernels/copy.hpp"
#include "memory/checked/buffer.hpp"
#include "memory/scratch.hpp"

namespace nock::detail {

/// What a plan needs to know about the memory that it copies from.
class PlanSource {
 public:
  virtual ~PlanSource() = default;
  /// Returns whether the source is ordinary host memory, for which `read` costs nothing.
  [[nodiscard]] virtual bool is_pageable() const noexcept = 0;
  /// Returns a host view of part of a buffer, valid while this object lives.
  virtual const std::byte* read(const Buffer& buffer, int64_t offset, int64_t bytes) = 0;
  /// Fetches part of a buffer at once, ahead of many small reads within it.
  virtual void prefetch(const Buffer& buffer, int64_t offset, int64_t bytes) = 0;
  /// Returns the rows of `array` in memory that the host can read.
  virtual Array on_host(const Field& field, const Array& array) = 0;
  /// Returns memory for tables, which whatever runs the copy operations can read.
  virtual Scratch& scratch() = 0;
};

struct PlanOptions {
  /// The type of the result, if it is not the source's.
  FieldPtr target = {};
  /// Says whether offsets or codes that do not fit may take the wider `format`.
  std::function<bool(std::string_view format, bool has_dictionary)> may_widen = {};
  /// Says whether the result may share a subtree, from row `first` of its buffers, with the source.
  std::function<bool(const Field& from, const Field& to, const Array&, int64_t first)> may_alias =
      {};
  /// If false, the null count of a slice stays unknown, even where the host could count it.
  bool counts_nulls = true;
  /// Checked mode sets this. Each buffer then gets a block of its own, and is padded with this
  /// byte.
  std::optional<std::uint8_t> checked = {};
  /// If not 0, everything goes in one block, which is padded with zeros to a multiple of this size.
  int64_t single_block = 0;
};

/// The operations that make a copy, and the layout of its output. Output positions count bytes
/// through the blocks, one after another.
struct Plan {
  /// A block is no larger than this, unless a single buffer is. That bounds the memory that a kept
  /// column holds.
  static constexpr int64_t block_limit = 64 * mib;

  struct Placement {
    Buffer* buffer;
    int64_t at;
  };

  /// The operations are in output order, and cover every byte.
  std::vector<CopyOp> ops;
  std::vector<int64_t> block_ends;
  /// The buffers of the result, which get their addresses from `bind`.
  std::vector<Placement> placements;
  /// The size of the output in bytes, without padding.
  int64_t payload = 0;
  /// The type of the result.
  FieldPtr field;
  /// Says in words which columns were widened.
  std::string widened;

  [[nodiscard]] int64_t bytes() const noexcept {
    return block_ends.empty() ? 0 : block_ends.back();
  }
  /// Returns the size of each block, as an unnamed request.
  [[nodiscard]] std::vector<BufferRequest> blocks() const;
  void bind(std::span<const BlockPtr> blocks) const noexcept;
};

/// Plans the joining of `chunks`, whose type is `field`, into `out`, which must then not move
/// before `Plan::bind`.
Plan plan_copy(const FieldPtr& field, std::span<const Array* const> chunks, PlanSource& source,
               const PlanOptions& options, Array& out);

}  // namespace nock::detail
