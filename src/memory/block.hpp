/// The base class of the memory that nock allocates.
#pragma once

#include "memory/allocation.hpp"

namespace nock::detail {

/// An allocation with an address. A subclass owns its memory, while a plain `Block` stands for
/// memory that somebody else keeps alive.
class Block : public Allocation {
 public:
  explicit Block(Backend* backend, std::byte* data = nullptr) : Allocation(backend), data_(data) {}

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  /// Returns the address at which a batch's readers see the bytes of `data`.
  [[nodiscard]] virtual const std::byte* reader_data() const noexcept { return data_; }
  /// Call this when a user who has had the address is about to drop the block. It may wait for the
  /// device.
  virtual void prepare_to_free(SourceLine /*where*/) noexcept { mark_exported(); }

 protected:
  void set_data(std::byte* data) noexcept { data_ = data; }

 private:
  std::byte* data_;
};

using BlockPtr = std::shared_ptr<Block>;

}  // namespace nock::detail
