#include <list>
#include <vector>

#include "nock/sim.hpp"
#include "sim/sim_backend.hpp"
#include "support/runtime.hpp"

namespace nock::test {
namespace {

class SimRuntime final : public Runtime {
 public:
  void stall(const Stream& stream) override { sim::stall(stream); }
  void resume(const Stream& stream) override { sim::resume(stream); }
  void queue_wait(const Stream& stream, const void* sync_event) override {
    sim::queue_wait(stream, sync_event);
  }
  std::span<const std::byte> queue_read(const Stream& stream, const void* address,
                                        std::size_t bytes) override {
    sim::queue_read(stream, address, held_.emplace_back(bytes));
    return held_.back();
  }
  void queue_write(const Stream& stream, const void* address,
                   std::span<const std::byte> bytes) override {
    sim::queue_write(stream, const_cast<void*>(address),
                     held_.emplace_back(bytes.begin(), bytes.end()));
  }
  void begin_capture(const Stream& stream) override {
    backend_of(stream).begin_capture(stream.native());
  }
  bool end_capture(const Stream& stream) override { return backend_of(stream).end_capture(); }

 private:
  static detail::SimBackend& backend_of(const Stream& stream) {
    return dynamic_cast<detail::SimBackend&>(*detail::ResolvedDevice::of(stream.device()).backend);
  }

  std::list<std::vector<std::byte>> held_;
};

}  // namespace

std::unique_ptr<Runtime> sim_runtime() { return std::make_unique<SimRuntime>(); }

}  // namespace nock::test
