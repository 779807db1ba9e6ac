/// Says when a thread may make the calls that could invalidate a graph capture.
#pragma once

namespace nock::detail {

bool collections_are_held() noexcept;

/// A permit is false under `HoldCollections`, which waits for the permits that exist to end.
class CollectionPermit {
 public:
  enum class Reach {
    /// The calls involve all of a device's streams, which a `BackgroundThread` is never permitted.
    device,
    /// The calls involve one stream, so any thread may make them.
    stream,
  };

  CollectionPermit() noexcept : CollectionPermit(Reach::device) {}
  explicit CollectionPermit(Reach reach) noexcept;
  ~CollectionPermit();
  CollectionPermit(const CollectionPermit&) = delete;
  CollectionPermit& operator=(const CollectionPermit&) = delete;

  explicit operator bool() const noexcept { return granted_; }

 private:
  bool granted_ = false;
};

}  // namespace nock::detail
