#include "transfer/through_callbacks.hpp"

#include "device/callbacks.hpp"
#include "kernels/copy_body.hpp"
#include "telemetry/counters.hpp"
#include "transfer/array_source.hpp"
#include "transfer/output.hpp"
#include "transfer/without_kernels.hpp"

namespace nock::detail {
namespace {

/// A plan adds offsets to pointers, and these pointers may be handles. So each buffer gets a range
/// of addresses that no process can map, which a read turns back into a handle and an offset.
class AliasedSource final : public PlanSource {
 public:
  explicit AliasedSource(const DeviceArray& chunk)
      : chunks_{&chunk},
        real_(chunks_, chunk.location, false),
        callbacks_(require_callbacks(chunk.location.device)) {
    std::uintptr_t buffers = 1;
    for_each_buffer(chunk.array, [&](const Buffer& /*buffer*/) { ++buffers; });
    spacing_ = first_alias / buffers;
    array_ = aliased(chunk.array);
    HostWait wait{"the source of a copy to be ready"};
    real_.synchronize(wait);
  }

  [[nodiscard]] bool is_pageable() const noexcept override { return false; }
  const std::byte* read(const Buffer& buffer, int64_t offset, int64_t bytes) override {
    const auto [original, at] = resolve(buffer.data + offset);
    return real_.read(*original, at, bytes);
  }
  void prefetch(const Buffer& buffer, int64_t offset, int64_t bytes) override {
    const auto [original, at] = resolve(buffer.data + offset);
    real_.prefetch(*original, at, bytes);
  }
  Array on_host(const Field& field, const Array& array) override {
    return download(std::make_shared<const Field>(field), array, {}).data->array;
  }
  Scratch& scratch() override { return real_.scratch(); }

  [[nodiscard]] const Array& array() const noexcept { return array_; }

  CopyResult download(const FieldPtr& field, const Array& array, const PlanOptions& options) {
    auto out = std::make_shared<DeviceArray>();
    Plan plan = plan_copy(field, std::array{&array}, *this, options, out->array);
    std::vector<BlockPtr> blocks;
    Pool& pool = Pool::of(*ResolvedDevice::cpu().backend, Space::pageable);
    for (const BufferRequest& block : plan.blocks()) blocks.push_back(pool.allocate(block.bytes));
    const Output output{plan.block_ends, blocks};
    for (const CopyOp& op : plan.ops) {
      output.for_each_part(op.at, op.at + op.size, [&](int64_t first, int64_t last, std::byte* to) {
        run(clip(op, first, last), to);
      });
    }
    plan.bind(blocks);
    out->field = std::move(plan.field);
    out->location = ResolvedDevice::cpu();
    return {std::move(out), std::move(plan.widened)};
  }

 private:
  static constexpr std::uintptr_t first_alias = std::uintptr_t{1} << 62U;

  Array aliased(Array array) {
    const auto alias = [&](Buffer& buffer) {
      if (!buffer.data) return;
      const std::uintptr_t address = first_alias + (originals_.size() * spacing_);
      originals_.push_back(buffer);
      buffer.data =
          reinterpret_cast<const std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
      buffer.size = std::min(buffer.size, static_cast<int64_t>(spacing_ / 2));
    };
    std::ranges::for_each(array.buffers, alias);
    std::ranges::for_each(array.data_buffers, alias);
    for (Array& child : array.children) child = aliased(std::move(child));
    if (array.dictionary)
      array.dictionary = std::make_shared<const Array>(aliased(*array.dictionary));
    return array;
  }

  [[nodiscard]] std::pair<const Buffer*, int64_t> resolve(const std::byte* alias) const {
    const std::uintptr_t number = reinterpret_cast<std::uintptr_t>(alias) - first_alias;
    if (number / spacing_ >= originals_.size())
      throw InvalidArray{"an offset lies beyond any buffer"};
    return {&originals_[number / spacing_], number % spacing_};
  }

  void run(const CopyOp& op, std::byte* out) {
    if (op.kind != CopyKind::copy || scratch().holds(op.source)) {
      return run_copy_op(with_inputs_on_host(op, *this, nullptr), out);
    }
    const auto [original, at] = resolve(op.source);
    callbacks_->read(chunks_[0]->location.device, original->data, at,
                     {out, static_cast<std::size_t>(op.size)});
    count(&Stats::bytes_to_host, op.size);
  }

  std::array<const DeviceArray*, 1> chunks_;
  ArraySource real_;
  std::shared_ptr<const DeviceCallbacks> callbacks_;
  std::uintptr_t spacing_ = 0;
  std::vector<Buffer> originals_;
  Array array_;
};

}  // namespace

CopyResult download_through_callbacks(const FieldPtr& field, const DeviceArray& chunk,
                                      const PlanOptions& options) {
  AliasedSource source{chunk};
  return source.download(field, source.array(), options);
}

}  // namespace nock::detail
