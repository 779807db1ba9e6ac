/// Helpers that make, combine and record receipts.
#pragma once

#include "nock/options.hpp"
#include "nock/receipt.hpp"

namespace nock::detail {

/// Returns the receipt for a copy within a device.
Receipt copy_receipt(Reason reason, std::string detail);
/// Throws `CopyRequired` if the receipt is for a copy that `copy` rules out.
void refuse_if_forbidden(const Receipt& receipt, Copy copy);
/// Moves the bytes and waits that `from` has counted to `to`.
void move_counts(Receipt& from, Receipt& to) noexcept;
/// Adds one step of a call to the call's receipt, which keeps the first reason that it gets.
void merge_receipt(Receipt& total, const Receipt& part);
/// Counts and logs the receipt's reason, if it has one.
void record_receipt(const Receipt& receipt) noexcept;

}  // namespace nock::detail
