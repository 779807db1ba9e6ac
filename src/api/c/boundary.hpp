/// What every C function shares: handles, sized structs, and exceptions as status codes.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <variant>

#include "nock/nock.h"
#include "nock/nock.hpp"

// NOLINTBEGIN(readability-identifier-naming)
struct nock_data {
  std::variant<nock::Batch, nock::Column> value;
};
struct nock_encoder {
  nock::Encoder value;
};
// NOLINTEND(readability-identifier-naming)

namespace nock::c {

/// Returns the status for the exception being handled, and keeps the exception for
/// `nock_last_error`.
nock_status status_of_current_exception() noexcept;

template <class Action>
nock_status guarded(const Action& action) noexcept {
  try {
    action();
    return NOCK_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

template <class T>
T& required(T* pointer, const char* name, SourceLine where = SourceLine::here()) {
  if (!pointer) throw InvalidArgument{std::string{"the argument '"} + name + "' is null", 0, where};
  return *pointer;
}

/// Returns a caller's array, which may be null only if it is empty.
template <class T>
std::span<T> listed(T* items, int64_t count, const char* name) {
  if (count < 0) throw InvalidArgument{std::string{"the number of "} + name + " is negative"};
  return {count == 0 ? items : &required(items, name), static_cast<std::size_t>(count)};
}

std::vector<std::string> listed_names(const char* const* names, int64_t count, const char* name);

/// Throws unless the size is plausible, and any fields that this version lacks are zero.
void check_sized(const void* given, std::size_t size, std::size_t known);

/// Reads a caller's struct of any version as this version's. Missing fields are zero.
template <class Struct>
Struct read_sized(const Struct* given) {
  Struct out{};
  if (!given) return out;
  check_sized(given, given->size, sizeof out);
  std::memcpy(&out, given, std::min(given->size, sizeof out));
  return out;
}

/// Checks a caller's output struct before the work is done, and later fills as much of it as the
/// caller's version has.
template <class Struct>
class SizedOutput {
 public:
  explicit SizedOutput(Struct* out) : out_(out) {
    if (out) check_sized(out, out->size, out->size);
  }
  void write(Struct value) const noexcept {
    if (!out_) return;
    value.size = out_->size;
    std::memcpy(out_, &value, std::min(out_->size, sizeof value));
  }

 private:
  Struct* out_;
};

struct Request {
  explicit Request(const nock_options* given);

  Destination destination;
  StreamRef stream;
  Options options;
  bool as_column = false;
};

/// Throws `Unsupported` for a flag of a later version.
void check_flags(std::uint32_t flags, std::uint32_t last_known);
std::vector<std::string> split_names(const char* names);
Patience patience_of(double seconds) noexcept;
nock_receipt receipt_of(const Receipt& receipt) noexcept;

template <class Chunk, class Data>
auto& as(Data* data) {
  auto* chunk = std::get_if<Chunk>(&required(data, "data").value);
  if (chunk) return *chunk;
  throw InvalidArgument{std::is_same_v<Chunk, Batch> ? "this needs a batch, not a column"
                                                     : "this needs a column, not a batch"};
}

template <class Chunk>
std::vector<Chunk> listed_as(const nock_data* const* handles, int64_t count, const char* name) {
  std::vector<Chunk> chunks;
  for (const nock_data* each : listed(handles, count, name))
    chunks.push_back(as<Chunk>(&required(each, name)));
  return chunks;
}

}  // namespace nock::c
