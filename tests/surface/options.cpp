/// This file uses options.hpp, buffers.hpp and receipt.hpp. It pins the order, the type and the
/// default of each field.
#include "nock/options.hpp"

#include "nock/buffers.hpp"
#include "nock/receipt.hpp"
#include "surface.hpp"

namespace surface {
namespace {

using namespace nock;

static_assert(counts_from(0, {Copy::when_needed, Copy::never, Copy::always}));
static_assert(counts_from(0, {Release::context, Release::stream}));
static_assert(counts_from(0, {Validate::structure, Validate::full}));
static_assert(counts_from(0, {Route::share, Route::relabel, Route::wait_then_share,
                              Route::copy_on_device, Route::upload, Route::download,
                              Route::copy_through_host, Route::cpu_array, Route::peer_copy}));
static_assert(
    counts_from(0, {Reason::none,          Reason::different_device, Reason::device_unavailable,
                    Reason::other_context, Reason::copy_requested,   Reason::chunks_joined,
                    Reason::widened,       Reason::borrowed,         Reason::layout,
                    Reason::misaligned,    Reason::cannot_wait,      Reason::shared,
                    Reason::in_use,        Reason::foreign,          Reason::converted,
                    Reason::strided,       Reason::no_kernel,        Reason::no_backend,
                    Reason::pooled,        Reason::serialized}));
static_assert(reason_count >= 20);
static_assert(Layouts{} == Layouts{.views = true,
                                   .large_strings = true,
                                   .list_views = true,
                                   .large_lists = true,
                                   .unsigned_codes = true});
static_assert(Layouts::cudf() == Layouts{false, true, false, false, false});
static_assert(Layouts::cudf().for_cudf && !Layouts{false, true, false, false, false}.for_cudf);

void use_requests() {
  for (const Options& each : {Options{}, Options{.copy = Copy::when_needed,
                                                 .release = Release::context,
                                                 .schema = nullptr,
                                                 .layouts = {},
                                                 .validate = Validate::structure,
                                                 .borrowed = false}}) {
    same(each.copy, Copy::when_needed);
    same(each.release, Release::context);
    same(each.schema, static_cast<const ArrowSchema*>(nullptr));
    same(each.layouts, Layouts{});
    same(each.validate, Validate::structure);
    same(each.borrowed, false);
  }
  for (const Accepts& each : {Accepts{}, Accepts{.devices = {},
                                                 .device_arrays = true,
                                                 .waits_on_events = true,
                                                 .pinned = false,
                                                 .managed = false,
                                                 .alignment = 1,
                                                 .offsets = true}}) {
    same(each.devices, std::vector<std::string>{});
    same(each.device_arrays, true);
    same(each.waits_on_events, true);
    same(each.pinned, false);
    same(each.managed, false);
    same(each.alignment, 1);
    same(each.offsets, true);
  }
  for (const ExportOptions& each :
       {ExportOptions{}, ExportOptions{.consumer_waits = true, .consumer_stream = nullptr}}) {
    same(each.consumer_waits, true);
    same(each.consumer_stream, static_cast<void*>(nullptr));
  }
}

void use_buffers() {
  for (const Buffers& each : {Buffers{}, Buffers{.format = "",
                                                 .length = 0,
                                                 .buffers = {},
                                                 .name = {},
                                                 .children = {},
                                                 .dictionary = {},
                                                 .null_count = -1,
                                                 .offset = 0,
                                                 .nullable = true}}) {
    same(each.format, std::string{});
    same(each.length, 0L);
    same(each.buffers, std::vector<const void*>{});
    same(each.name, std::string{});
    const std::vector<Buffers>& children = each.children;
    const std::vector<Buffers>& dictionary = each.dictionary;
    expect(children.empty() && dictionary.empty());
    same(each.null_count, -1L);
    same(each.offset, 0L);
    same(each.nullable, true);
  }
}

void use_receipts() {
  for (const Receipt& each : {Receipt{}, Receipt{.zero_copy = true,
                                                 .bytes_to_device = 0,
                                                 .bytes_to_host = 0,
                                                 .bytes_on_device = 0,
                                                 .bytes_on_host = 0,
                                                 .host_waits = 0,
                                                 .route = Route::share,
                                                 .reason = Reason::none,
                                                 .detail = {}}}) {
    same(each.zero_copy, true);
    same(each.bytes_to_device, 0L);
    same(each.bytes_to_host, 0L);
    same(each.bytes_on_device, 0L);
    same(each.bytes_on_host, 0L);
    same(each.host_waits, 0L);
    same(each.route, Route::share);
    same(each.reason, Reason::none);
    same(each.detail, std::string{});
  }
  expect(name(Route::upload) == std::string{"upload"});
  expect(name(Reason::no_kernel) == std::string{"no_kernel"});
}

}  // namespace

void use_options() {
  use_requests();
  use_buffers();
  use_receipts();
}

}  // namespace surface
