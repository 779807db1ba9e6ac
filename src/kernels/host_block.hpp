/// Runs a kernel's body on the host, for the CPU backend and for the simulator.
#pragma once

#include "kernels/block.hpp"
#include "kernels/launch.hpp"

namespace nock::detail {

/// The simulator's address space, in which a device address is not one that the host can use.
class AddressMap {
 public:
  virtual ~AddressMap() = default;
  /// Returns the host's address for those bytes. Throws unless the device may access all of them.
  virtual std::byte* translate(const void* address, int64_t bytes, bool writes) = 0;
};

/// Translates addresses through `map`. Without a map, it acts like `DirectMemory`.
struct HostMemory {
  template <class T>
  const T* readable(const T* address, int64_t count = 0) const {
    return translated(address, count, false);
  }
  template <class T>
  T* writable(T* address, int64_t count) const {
    return translated(address, count, true);
  }

  AddressMap* map = nullptr;

 private:
  template <class T>
  T* translated(T* address, int64_t count, bool writes) const {
    if (!map) return address;
    const auto* untyped = static_cast<const void*>(address);
    return reinterpret_cast<T*>(map->translate(untyped, count * int64_t{sizeof(T)}, writes));
  }
};

/// A block whose threads run one after another. "kernels/block.hpp" describes its members.
template <unsigned Threads>
class HostBlock {
 public:
  HostBlock(int64_t index, std::byte* shared, HostMemory memory)
      : index_(index), shared_(shared), memory_(memory) {}

  [[nodiscard]] int64_t index() const noexcept { return index_; }
  [[nodiscard]] std::byte* shared() const noexcept { return shared_; }
  [[nodiscard]] HostMemory memory() const noexcept { return memory_; }
  [[nodiscard]] bool is_leader() const noexcept { return true; }
  void sync() const noexcept {}

  template <class Action>
  void each_thread(const Action& action) const {
    for (unsigned thread = 0; thread < Threads; ++thread) action(thread);
  }

  template <class Action>
  void strided(const Action& action) const {
    if (!memory_.map) return action(Stride{});
    for (int64_t lane = 0; lane < simulated_lanes; ++lane) action(Stride{lane, simulated_lanes});
  }

  template <class T>
  T fetch(const T* address) const {
    return *memory_.readable(address, 1);
  }

  template <class Value, class Combine>
  [[nodiscard]] auto reduce(const Value& value, const Combine& combine) const {
    decltype(value(Stride{})) all{};
    strided([&](Stride stride) {
      const auto own = value(stride);
      all = stride.first == 0 ? own : combine(all, own);
    });
    return all;
  }

  template <class Value, class T, class Combine, class Visit>
  void exclusive_scan(const Value& value, T before, const Combine& combine,
                      const Visit& visit) const {
    each_thread([&](unsigned thread) {
      const T own = value(thread);
      visit(thread, before);
      before = combine(before, own);
    });
  }

 private:
  /// The simulator splits a strided loop into this many lanes, to test the strides that a GPU uses.
  static constexpr int64_t simulated_lanes = 3;

  int64_t index_;
  std::byte* shared_;
  HostMemory memory_;
};

/// Runs one block of the launch on the calling thread.
void run_block_on_host(const KernelLaunch& launch, int64_t index, HostMemory memory = {});

}  // namespace nock::detail
