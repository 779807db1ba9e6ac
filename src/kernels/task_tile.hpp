/// Lets one launch run many tasks of different sizes: a table tells each block its tile of a task.
#pragma once

#include <cstdint>
#include <vector>

namespace nock::detail {

struct TaskTile {
  std::uint32_t task = 0;
  std::uint32_t tile = 0;
};

inline void add_tiles(std::vector<TaskTile>& tiles, std::size_t task, std::int64_t count) {
  for (std::int64_t tile = 0; tile < count; ++tile)
    tiles.push_back({static_cast<std::uint32_t>(task), static_cast<std::uint32_t>(tile)});
}

}  // namespace nock::detail
