#include "load/budget.hpp"

#include "base/strings.hpp"
#include "memory/pool.hpp"
#include "memory/quarantine.hpp"
#include "memory/staging_ring.hpp"
#include "telemetry/log.hpp"

namespace nock::detail {
namespace {

/// These limit the released memory that a consumer may leave behind when its host runs ahead of its
/// GPU, if there is no cap.
constexpr int64_t max_released_bytes = 256 * mib;
constexpr int64_t max_released_batches = 4;

}  // namespace

int64_t staging_bytes(const ResolvedDevice& location) noexcept {
  return is_host(location.space) ? 0 : StagingRing::capacity;
}

int64_t pooled_bytes(std::span<const BufferRequest> blocks) noexcept {
  int64_t bytes = 0;
  for (const BufferRequest& block : blocks)
    bytes = std::min(bytes + Pool::size_class(block.bytes), 2 * size_limit);
  return bytes;
}

class Budget::Charge final : public Watcher {
 public:
  Charge(std::shared_ptr<Totals> totals, int64_t bytes) noexcept
      : totals_(std::move(totals)), bytes_(bytes) {
    totals_->ahead += bytes_;
  }

  void mark_consumed() noexcept {
    if (is_ahead_.exchange(false)) totals_->ahead -= bytes_;
  }
  void on_release() noexcept override {
    totals_->released += bytes_;
    mark_consumed();
  }
  void on_reuse() noexcept override { totals_->released -= bytes_; }

 private:
  std::shared_ptr<Totals> totals_;
  int64_t bytes_;
  std::atomic<bool> is_ahead_ = true;
};

void Budget::Reservation::mark_consumed() noexcept {
  for (const auto& charge : charges_) charge->mark_consumed();
}

bool Budget::has_room(const Reservation& reservation, int64_t bytes) const {
  const int64_t batch = reservation.bytes() + bytes;
  if (cap_ && batch > *cap_) {
    throw OutOfMemory{
        str_cat("a batch needs ", size_text(batch), ", but max_bytes is ", size_text(*cap_),
                reservation.bytes() == 0
                    ? "; ask for fewer rows"
                    : "; most of that may be a dictionary, which categories would bound",
                ", since retrying cannot help")};
  }
  const int64_t others = totals_->ahead - reservation.bytes();
  // While collections are held, released memory cannot come back, so waiting for it would never
  // end.
  const int64_t released = collections_are_held() ? 0 : totals_->released.load();
  if (cap_) return others + released <= std::max<int64_t>(0, *cap_ - set_aside_ - batch);
  const int64_t limit =
      std::max(max_released_bytes, saturating_product(batch, max_released_batches));
  if (released <= limit) totals_->excused = 0;
  return released - totals_->excused <= limit;
}

void Budget::excuse() const noexcept {
  if (cap_) return;
  const int64_t released = totals_->excused = totals_->released.load();
  log(LogLevel::warning, size_text(released),
      " of a loader's dropped batches still wait for the device after a second, so the loader goes "
      "on; if that work is on a stream that never used them, release='stream' avoids the wait");
}

void Budget::charge(Reservation& reservation, Block& block) {
  reservation.charges_.reserve(reservation.charges_.size() + 1);
  block.watch(
      reservation.charges_.emplace_back(std::make_shared<Charge>(totals_, block.counted_bytes())));
  reservation.bytes_ += block.counted_bytes();
}

}  // namespace nock::detail
