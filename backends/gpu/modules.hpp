/// Embeds the compiled kernels in the library: one module for each family.
#pragma once

#include <array>
#include <span>

#include "kernels/list.hpp"

namespace nock::detail {

/// The image of one family's module, and the kernels that are in it.
struct Module {
  const void* image;
  std::span<const KernelInfo> kernels;
};

}  // namespace nock::detail

/// Puts a file that the build made into the library, as the bytes from `symbol` on.
#define NOCK_EMBED(symbol, path)                                                             \
  asm(".pushsection .rodata\n.balign 4096\n" #symbol ": .incbin \"" path "\"\n.popsection"); \
  extern "C" [[gnu::visibility("hidden")]] const char symbol

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a type
#define NOCK_MODULE_KERNEL(name, Args, threads, resident) \
  nock::detail::kernel_info<nock::detail::Args>,
#define NOCK_EMBED_FAMILY(family, format)                                        \
  NOCK_EMBED(nock_##family##_##format, NOCK_KERNEL_DIR "/" #family "." #format); \
  constexpr std::array family##_##format##_kernels{NOCK_KERNELS_##family(NOCK_MODULE_KERNEL)};
#define NOCK_MODULE(family, format) \
  nock::detail::Module{&nock_##family##_##format, family##_##format##_kernels},

/// Defines the array `FORMAT_modules` from the files `FAMILY.FORMAT` in `NOCK_KERNEL_DIR`.
#define NOCK_EMBED_MODULES(format)                \
  NOCK_KERNEL_FAMILIES(NOCK_EMBED_FAMILY, format) \
  constexpr std::array format##_modules { NOCK_KERNEL_FAMILIES(NOCK_MODULE, format) }
