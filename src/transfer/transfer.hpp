#pragma once

#include <span>

#include "array/stored.hpp"
#include "nock/options.hpp"
#include "transfer/plan.hpp"

namespace nock::detail {

struct Transfer {
  Place to;
  StreamRef stream = {};
  Release release = Release::context;
  PlanOptions plan = {};
};

struct Transferred {
  std::shared_ptr<Stored> stored;
  /// Which columns were widened, in words.
  std::string widened;
};

/// Joins and copies `chunks`, of which there may be none, whose type is `field`.
Transferred transfer(const FieldPtr& field, std::span<const Stored* const> chunks,
                     const Transfer& request);

}  // namespace nock::detail
