/// Replaces the dictionaries of a source's chunks by the loader's own codes.
#pragma once

#include <unordered_map>

#include "load/loader_state.hpp"

namespace nock::detail {

/// Each chunk may bring dictionaries of its own, so this runs before chunks are joined, wherever
/// they lie. It reads each dictionary once, however many slices share it.
class Recoder {
 public:
  explicit Recoder(std::shared_ptr<const Columns> columns)
      : columns_(std::move(columns)), known_(columns_->coded.size()) {}

  /// Returns the chunk, which has the chosen columns, with the type `Columns::window_type`.
  DeviceArrayPtr recode(DeviceArray chunk);

 private:
  /// The new code for each value of one dictionary.
  struct Codes {
    std::weak_ptr<const Array> dictionary;
    DeviceArrayPtr codes;
  };

  /// What one coded node has seen.
  struct Known {
    /// The key is the address of the dictionary's last buffer.
    std::unordered_map<const std::byte*, Codes> by_address;
    std::size_t prune_at = 0;
    /// The next chunk often brings a copy of the latest dictionary.
    DeviceArrayPtr latest;
    DeviceArrayPtr latest_codes;
  };

  DeviceArrayPtr codes_for(std::size_t index, const DeviceArray& chunk);

  std::shared_ptr<const Columns> columns_;
  std::vector<Known> known_;
};

}  // namespace nock::detail
