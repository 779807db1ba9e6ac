/// The programs in this folder use the whole public C++ API through the shared library alone, so
/// they stop compiling or running if any of it changes. Add to them when the API grows, and never
/// edit a use that is already here.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <tuple>

#include "nock/batch.hpp"
#include "nock/error.hpp"

namespace surface {

/// Ends the program with a failure unless the condition holds.
void expect(bool holds, const char* file = __builtin_FILE(), int line = __builtin_LINE());

/// Both values must have one type, so this pins a type as well as a value.
template <class T>
void same(const T& actual, const T& expected, const char* file = __builtin_FILE(),
          int line = __builtin_LINE()) {
  expect(actual == expected, file, line);
}

template <class Error, class Action>
void expect_throw(const Action& action, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
  expect(false, file, line);
}

/// Returns whether the enumerators' values count up from `first`.
template <class Enum>
constexpr bool counts_from(int first, std::initializer_list<Enum> enumerators) {
  for (const Enum each : enumerators) {
    if (static_cast<int>(each) != first++) return false;
  }
  return true;
}

inline constexpr nock::SourceLine somewhere{"caller.cpp", 7};

/// Returns the int64 column "n" on the CPU, which holds 1, 2 and 3.
nock::Column numbers();
/// Returns a batch of that one column.
nock::Batch table();
/// Returns whether the column, on any device, holds what `numbers` does.
bool has_numbers(const nock::Column& column);

void use_compute();
void use_data();
void use_devices();
void use_errors();
void use_memory();
void use_options();
void use_readers();
void use_telemetry();
void use_tensors();
void use_cuda();
void use_vulkan();

}  // namespace surface
