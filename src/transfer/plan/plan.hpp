/// Planning a copy: one walk over the tree that trims every buffer to the rows in view and gives it
/// a place in a block. It moves nothing, and sees the source only through `PlanSource`.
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
  /// Whether `read` is free.
  [[nodiscard]] virtual bool is_pageable() const noexcept = 0;
  /// A host view of part of a buffer, valid while this object lives.
  virtual const std::byte* read(const Buffer& buffer, int64_t offset, int64_t bytes) = 0;
  /// Many small reads within this part will follow.
  virtual void prefetch(const Buffer& buffer, int64_t offset, int64_t bytes) = 0;
  /// The same rows, readable by the host.
  virtual Array on_host(const Field& field, const Array& array) = 0;
  /// Memory for tables, readable by whatever runs the pieces.
  virtual Scratch& scratch() = 0;
};

struct PlanOptions {
  /// The type of the result, if it is not the source's.
  FieldPtr target = {};
  /// Unless it is empty, these rows of the one chunk, which is on the CPU, in this order.
  std::span<const int64_t> rows = {};
  /// Whether offsets or codes that do not fit may take that wider format.
  std::function<bool(std::string_view format, bool is_codes)> may_widen = {};
  /// Whether the result may share a subtree, from row `first` of its buffers, with the source.
  std::function<bool(const Field& from, const Field& to, const Array&, int64_t first)> may_share =
      {};
  /// For checked mode: each buffer gets a block of its own, and is padded with this byte.
  std::optional<std::uint8_t> checked = {};
  /// Unless it is 0, everything goes in one block, which zeros fill up to a multiple of this.
  int64_t single_block = 0;
};

/// Output positions count bytes through the blocks, one after another.
struct Plan {
  /// A column that is kept holds no more than this, or its own largest buffer.
  static constexpr int64_t block_limit = 64 * mib;

  struct Placement {
    Buffer* buffer;
    int64_t at;
  };

  /// In output order, covering every byte.
  std::vector<CopyOp> ops;
  std::vector<int64_t> block_ends;
  /// The buffers of the result, which get their addresses from `bind`.
  std::vector<Placement> placements;
  /// The bytes without padding.
  int64_t payload = 0;
  /// The type of the result.
  FieldPtr field;
  /// Which columns were widened, in words.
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
