/// A kernel body that uses every atomic, for the host's block and for a GPU's.
#pragma once

#include "kernels/atomics.hpp"
#include "kernels/block.hpp"

namespace nock::test {

inline constexpr unsigned probe_threads = 64;
inline constexpr unsigned probe_blocks = 50;

template <class T>
struct Tally {
  T sum = 0;
  T least = 0;
  T most = 0;
  /// One thread swaps its number plus one in here, and counts itself in `winners`.
  T claimed = 0;
  T winners = 0;
};

struct Tallies {
  Tally<std::int32_t> int32;
  Tally<std::uint32_t> uint32;
  Tally<std::int64_t> int64;
  Tally<std::uint64_t> uint64;
  /// Each block counts its threads in shared memory, and adds that count here.
  std::uint32_t threads = 0;
};

/// Gives thread `number` a value of either sign that needs all of the type's bits.
template <class T>
NOCK_HOST_DEVICE T probe_value(std::int64_t number) {
  return static_cast<T>(static_cast<std::uint64_t>(number) * 0x9e3779b97f4a7c15U);
}

template <class T>
NOCK_HOST_DEVICE void add_to(Tally<T>& tally, std::int64_t number) {
  detail::atomic_add(&tally.sum, probe_value<T>(number));
  detail::atomic_min(&tally.least, probe_value<T>(number));
  detail::atomic_max(&tally.most, probe_value<T>(number));
  if (detail::atomic_cas(&tally.claimed, 0, static_cast<T>(number + 1)) == 0)
    detail::atomic_add(&tally.winners, 1);
}

template <class Block>
NOCK_HOST_DEVICE void run_probe(Tallies& tallies, Block& block) {
  auto* count = reinterpret_cast<std::uint32_t*>(block.shared());
  if (block.is_leader()) *count = 0;
  block.sync();
  block.each_thread([&](unsigned thread) {
    const std::int64_t number = (block.index() * probe_threads) + thread + 1;
    add_to(tallies.int32, number);
    add_to(tallies.uint32, number);
    add_to(tallies.int64, number);
    add_to(tallies.uint64, number);
    detail::atomic_add(count, 1);
  });
  block.sync();
  if (block.is_leader()) detail::atomic_add(&tallies.threads, *count);
}

/// Runs the probe on the current GPU, on tallies in its memory, and returns CUDA's status.
int launch_probe(Tallies* tallies);

}  // namespace nock::test
