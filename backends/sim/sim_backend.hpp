#pragma once

#include "device/place.hpp"
#include "sim/sim_streams.hpp"

namespace nock::detail {

Platform& sim_platform();

class SimBackend final : public Backend {
 public:
  SimBackend(Device device, bool is_primary);

  int64_t capacity(Space space) override;
  std::byte* allocate(Space space, int64_t bytes) override;
  void free(Space space, std::byte* address, int64_t bytes) override;
  Location locate(const void* address) override;

  StreamHandle create_stream() override { return enter("create_stream").create_stream(); }
  void destroy_stream(StreamHandle stream) override {
    enter("destroy_stream").destroy_stream(stream);
  }
  bool is_capturing(StreamHandle stream) override;
  EventHandle create_event() override { return enter("create_event").create_event(); }
  void destroy_event(EventHandle event) override { enter("destroy_event").destroy_event(event); }
  void record(EventHandle event, StreamHandle stream) override {
    enter("record").record(event, stream);
  }
  void record_all(EventHandle event) override { enter("record_all").record_all(event); }
  bool is_done(EventHandle event) override { return enter("is_done").is_done(event); }
  void wait(StreamHandle stream, EventHandle event) override { enter("wait").wait(stream, event); }

  void copy(std::byte* to, const std::byte* from, int64_t bytes, StreamHandle stream) override;
  void run_pieces(const Piece* table, int64_t count, std::byte* out, StreamHandle stream) override;
  void run_rules(const Rule* table, int64_t count, Finding* out, StreamHandle stream) override;

  /// Counts one call, and throws if it is to fail.
  SimStreams& enter(const char* operation, SourceLine where = SourceLine::here());
  /// Queues work that gets at memory through `reach`. An illegal access loses the device.
  template <class Kernel>
  void launch(const char* operation, StreamHandle stream, Kernel kernel) {
    enter(operation).enqueue(stream, [this, kernel] {
      try {
        kernel();
      } catch (const DeviceLost& fault) {
        mark_lost(fault);
      }
    });
  }
  std::byte* reach(const void* address, int64_t bytes);

  void fail_call(int64_t after) noexcept { calls_until_failure_ = after; }
  void lose(const char* how);
  bool repair() noexcept;
  SimStreams& streams() noexcept { return streams_; }

 private:
  SimStreams streams_{*this};
  std::atomic<int64_t> calls_until_failure_ = -1;
};

}  // namespace nock::detail
