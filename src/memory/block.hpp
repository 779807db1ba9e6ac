#pragma once

#include "memory/allocation.hpp"

namespace nock::detail {

/// Memory that nock allocated. As it is, it stands for memory that somebody else keeps alive.
class Block : public Allocation {
 public:
  explicit Block(Backend* backend, std::byte* data = nullptr) : Allocation(backend), data_(data) {}

  [[nodiscard]] std::byte* data() const noexcept { return data_; }
  /// The same bytes, as the readers of a batch are to address them.
  [[nodiscard]] virtual const std::byte* shared_data() const noexcept { return data_; }
  /// A user who has had its address is about to drop it. This may wait for the device.
  virtual void prepare_to_free(SourceLine /*where*/) noexcept { mark_exported(); }

 protected:
  void set_data(std::byte* data) noexcept { data_ = data; }

 private:
  std::byte* data_;
};

using BlockPtr = std::shared_ptr<Block>;

}  // namespace nock::detail
