/// This header has the fixture of the tests that call nock through its C functions.
#pragma once

#include <utility>

#include "nock/nock.h"
#include "support/fixture.hpp"

#define ASSERT_OK(call) ASSERT_EQ(call, NOCK_OK) << nock_last_error()
/// Expects that the call returns `status`, with a message that contains `text`.
#define EXPECT_REFUSED(call, status, text) \
  EXPECT_EQ(call, status);                 \
  EXPECT_THAT(nock_last_error(), testing::HasSubstr(text))

namespace nock::test {

template <class Struct>
Struct sized() {
  Struct value{};
  value.size = sizeof value;
  return value;
}

/// This object releases its handle.
struct Handle {
  Handle() = default;
  Handle(Handle&& other) noexcept : data(std::exchange(other.data, nullptr)) {}
  ~Handle() { reset(); }
  void reset() { nock_release(std::exchange(data, nullptr)); }

  nock_data* data = nullptr;
};

class ThroughC : public OnDevice {
 protected:
  [[nodiscard]] nock_options to_device() const {
    auto options = sized<nock_options>();
    options.device = GetParam().c_str();
    return options;
  }
  static Handle imported(HostArray array, const char* where, std::uint32_t flags) {
    Exported source{std::move(array)};
    auto options = sized<nock_options>();
    options.device = where;
    options.flags = flags;
    Handle out;
    EXPECT_EQ(nock_import(&source.schema, &source.array, &options, &out.data), NOCK_OK)
        << nock_last_error();
    return out;
  }
  static Handle column_here(HostArray array) {
    return imported(std::move(array), GetParam().c_str(), NOCK_AS_COLUMN);
  }
  static Handle batch_here(std::vector<HostArray> columns) {
    return imported(record_batch(std::move(columns)), GetParam().c_str(), 0);
  }
  Rows rows_of(const nock_data* data) {
    Exported exported;
    EXPECT_EQ(nock_export(data, &exported.schema, &exported.array, nullptr), NOCK_OK)
        << nock_last_error();
    return consume(exported);
  }
};

}  // namespace nock::test
