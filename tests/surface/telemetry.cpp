/// This file uses stats.hpp, and the part of audit.hpp that needs no GPU.
#include "nock/audit.hpp"
#include "nock/stats.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;

void use_stats() {
  const Stats zeros{.bytes_to_device = 0,
                    .bytes_to_host = 0,
                    .bytes_on_device = 0,
                    .bytes_on_host = 0,
                    .host_waits = 0,
                    .host_wait_ns = 0,
                    .timeouts = 0,
                    .device_losses = 0,
                    .release_errors = 0,
                    .live_bytes = 0,
                    .quarantined_bytes = 0,
                    .reserved_bytes = 0,
                    .staging_bytes = 0,
                    .pool_hits = 0,
                    .pool_misses = 0,
                    .collections = 0,
                    .live_imports = 0,
                    .live_exports = 0,
                    .live_shares = 0,
                    .double_releases = 0,
                    .fallbacks = {}};
  same(zeros.json(), Stats{}.json());
  for (std::int64_t Stats::* counter :
       {&Stats::bytes_to_device, &Stats::bytes_to_host,     &Stats::bytes_on_device,
        &Stats::bytes_on_host,   &Stats::host_waits,        &Stats::host_wait_ns,
        &Stats::timeouts,        &Stats::device_losses,     &Stats::release_errors,
        &Stats::live_bytes,      &Stats::quarantined_bytes, &Stats::reserved_bytes,
        &Stats::staging_bytes,   &Stats::pool_hits,         &Stats::pool_misses,
        &Stats::collections,     &Stats::live_imports,      &Stats::live_exports,
        &Stats::live_shares,     &Stats::double_releases})
    expect(stats().*counter >= 0);
  same(zeros.fallbacks, std::array<std::int64_t, reason_count>{});
  const std::vector<std::pair<std::string, std::int64_t>> items = zeros.items();
  same(items.front().first, std::string{"bytes_to_device"});

  ArrowDeviceArray array{};
  numbers().export_to(nullptr, &array);
  const ExportReport report{.live = exports().live, .released_twice = exports().released_twice};
  const std::vector<std::string>& live = report.live;
  expect(live.size() == 1);
  array.array.release(&array.array);
}

void use_audit_report() {
  static_assert(std::is_default_constructible_v<Audit> && !std::is_copy_constructible_v<Audit>);
  const AuditedCopy upload{
      .from = Memory::pinned, .to = Memory::device, .bytes = 8, .blocks = true};
  const AuditReport report{.copies = {upload}, .waits = {"cuCtxSynchronize"}};
  same(report.bytes_to_device(), upload.bytes);
  same(report.bytes_to_host(), 0L);
  same(report.bytes_on_device(), 0L);
  expect(report.text().find(report.waits.front()) != std::string::npos);
  expect_throw<CopyRequired>([&] { report.assert_zero_copy(); });
}

}  // namespace

void use_telemetry() {
  use_stats();
  use_audit_report();
}

}  // namespace surface
