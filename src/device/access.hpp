/// Gives the library's own code access to the private members of the public classes.
#pragma once

#include <memory>
#include <utility>

#include "nock/receipt.hpp"
#include "nock/stream.hpp"

namespace nock::detail {

struct DeviceArray;

/// The public classes name this struct as a friend.
struct Access {
  static Event event(std::shared_ptr<const RecordedEvent> recorded) noexcept {
    Event event;
    event.event_ = std::move(recorded);
    return event;
  }
  static Backend* backend(const StreamRef& stream) noexcept { return stream.backend_; }

  template <class Chunk, class Inner = DeviceArray>
  static Chunk make(std::shared_ptr<const std::type_identity_t<Inner>> data,
                    Receipt receipt = {}) noexcept {
    Chunk chunk;
    chunk.impl_ = std::move(data);
    chunk.receipt_ = std::move(receipt);
    return chunk;
  }
  template <class Chunk>
  static const std::shared_ptr<const DeviceArray>& impl(const Chunk& chunk) noexcept {
    return chunk.impl_;
  }
  template <class Chunk>
  static std::shared_ptr<const DeviceArray>& impl_to_replace(Chunk& chunk) noexcept {
    return chunk.impl_;
  }
  template <class Loader>
  static const auto& state(const Loader& loader) noexcept {
    return loader.state_;
  }
  template <class Vocabulary>
  static const auto& table(const Vocabulary& vocabulary) noexcept {
    return vocabulary.table_;
  }
  static const std::shared_ptr<const RecordedEvent>& impl(const Event& event) noexcept {
    return event.event_;
  }
};

}  // namespace nock::detail
