/// This header makes arrays that seem to lie on a device for which nock has no backend.
#pragma once

#include <functional>

#include "support/host_array.hpp"

namespace nock::test {

/// Relabels an export as another device's, and replaces each buffer's pointer by what `move` makes
/// of its bytes.
inline void move_to_device(Exported& exported, const HostArray& source, Device device,
                           const std::function<const void*(const Bytes&)>& move) {
  const auto walk = [&](const auto& self, const HostArray& from, ArrowArray& array) -> void {
    for (std::size_t i = 0; i < from.buffers.size(); ++i) {
      if (!from.buffers[i].empty()) array.buffers[i] = move(from.buffers[i]);
    }
    for (std::size_t i = 0; i < from.children.size(); ++i)
      self(self, from.children[i], *array.children[i]);
    if (array.dictionary) self(self, from.dictionary.front(), *array.dictionary);
  };
  walk(walk, source, exported.array.array);
  exported.array.device_type = device.type();
  exported.array.device_id = device.id();
}

}  // namespace nock::test
