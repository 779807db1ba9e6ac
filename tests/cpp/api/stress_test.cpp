#include <mutex>
#include <thread>

#include "nock/dlpack_abi.h"
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

/// Eight threads pass batches to each other through a few slots, and do everything to them.
class ApiStress : public OnDevice {
 protected:
  static constexpr int64_t rows = 40'000;

  Batch fresh(int64_t length) {
    HostArray values = counting(length);
    values.buffers[0] = bitmap(std::vector<bool>(length, true));
    return batch_of({values, {"b", length, {{}, Bytes((length + 7) / 8)}}}).to(device);
  }

  Batch swap_with(std::size_t slot, Batch batch, bool leave_a_copy) {
    const std::lock_guard lock{mutex_};
    std::optional<Batch>& held = slots_.at(slot);
    if (!held) held = batch;
    return leave_a_copy ? *held : std::exchange(*held, std::move(batch));
  }

  /// The values stay as they are throughout.
  Batch act(Batch batch, int64_t action, const Stream& stream) {
    Exported exported;
    switch (action) {
      case 0: return fresh(rows);
      case 1: return fresh(100).slice(0, 99);
      case 2: return batch.to({}, stream, {Copy::always});
      case 3: return batch.to(pinned()).to(device, stream, {.validate = Validate::full});
      case 4: batch.export_to(&exported.schema, &exported.array); return exported.import<Batch>();
      case 5: {
        DLManagedTensorVersioned* tensor = batch.column(0).to_dlpack({.consumer = stream});
        tensor->deleter(tensor);
        return batch;
      }
      case 6: {
        Lease lease = batch.lease(stream);
        lease.writable(0, Lease::Part::validity);
        return lease.close();
      }
      default:
        set_pool_limits(device, {});
        std::ignore = std::pair{stats(), exports()};
        return Reader<Batch>::of({batch}).next().value();
    }
  }

  void TearDown() override {
    slots_ = {};
    OnDevice::TearDown();
  }

 private:
  std::mutex mutex_;
  std::array<std::optional<Batch>, 3> slots_;
};

TEST_P(ApiStress, EightThreadsShareBatches) {
  skip_under_sanitizer();
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([this, seed] {
      RandomArrays random{seed};
      const Stream stream{device};
      Batch batch = fresh(100);
      for (unsigned round = 0; round < affordable(150); ++round) {
        batch = swap_with(random.between(0, 2), std::move(batch), random.between(0, 1) == 0);
        batch = act(std::move(batch), random.between(0, 7), stream);
        const int64_t row = random.between(0, batch.num_rows() - 1);
        const Column value = batch.column(0).slice(row, 1).to(Device::cpu());
        ASSERT_EQ(*static_cast<const int64_t*>(value.address()), row);
      }
    });
  }
}

NOCK_TEST_ON(ApiStress, pinned_memory);

}  // namespace
}  // namespace nock::test
