#include "load/budget.hpp"

#include "base/strings.hpp"
#include "memory/quarantine.hpp"

namespace nock::detail {
namespace {

/// These limit the released memory that a consumer may leave behind when its host runs ahead of its
/// GPU, if there is no cap.
constexpr int64_t most_released_bytes = 256 * mib;
constexpr int64_t most_released_batches = 4;

}  // namespace

class Budget::Claim final : public Watcher {
 public:
  Claim(std::shared_ptr<Totals> totals, int64_t bytes) noexcept
      : totals_(std::move(totals)), bytes_(bytes) {
    totals_->ahead += bytes_;
  }

  void hand_over() noexcept {
    if (is_ahead_.exchange(false)) totals_->ahead -= bytes_;
  }
  void on_release() noexcept override {
    totals_->released += bytes_;
    hand_over();
  }
  void on_reuse() noexcept override { totals_->released -= bytes_; }

 private:
  std::shared_ptr<Totals> totals_;
  int64_t bytes_;
  std::atomic<bool> is_ahead_ = true;
};

void Budget::Reservation::hand_over() noexcept {
  for (const auto& claim : claims_) claim->hand_over();
}

Budget::Budget(std::optional<int64_t> cap, int64_t staging) : cap_(cap), staging_(staging) {}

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
  if (!cap_)
    return released <=
           std::max(most_released_bytes, saturating_product(batch, most_released_batches));
  return others + released <= std::max<int64_t>(0, *cap_ - staging_ - batch);
}

void Budget::claim(Reservation& reservation, Block& block) {
  reservation.claims_.reserve(reservation.claims_.size() + 1);
  block.watch(
      reservation.claims_.emplace_back(std::make_shared<Claim>(totals_, block.pool_bytes())));
  reservation.bytes_ += block.pool_bytes();
}

}  // namespace nock::detail
