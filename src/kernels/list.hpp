/// The list of nock's kernels. Every backend builds its dispatch from it, so a kernel that is
/// listed without its arguments or its body does not compile.
///
/// To add a kernel:
///  1. write its arguments in `kernels/NAME.hpp`: plain data, with a method `grid()`;
///  2. write its body in `kernels/NAME_body.hpp`: an overload of `run_block`;
///  3. include the body in `kernels/bodies.hpp`;
///  4. add a row below.
#pragma once

#include <array>
#include <cstdint>

// A row gives a kernel's name, the type of its arguments, the threads in a block, and the blocks
// that must fit on one multiprocessor at once. The last limits its registers, unless it is 0.
// clang-format off
#define NOCK_KERNELS_copy(X) \
  X(copy, CopyArgs, 256, 0)

#define NOCK_KERNELS_check(X) \
  X(check, CheckArgs, 256, 4)

#define NOCK_KERNELS_scan(X)           \
  X(sum_tiles, SumTilesArgs, 128, 0)   \
  X(scan_tiles, ScanTilesArgs, 128, 0)

#define NOCK_KERNELS_take(X)                    \
  X(list_rows, ListRowsArgs, 256, 0)            \
  X(gather, GatherArgs, 256, 3)                 \
  X(measure_ranges, MeasureRangesArgs, 256, 0)  \
  X(copy_ranges, CopyRangesArgs, 256, 4)        \
  X(to_row_major, ToRowMajorArgs, 256, 0)       \
  X(from_row_major, FromRowMajorArgs, 256, 3)

#define NOCK_KERNELS_encode(X)     \
  X(encode, EncodeArgs, 256, 4)    \
  X(and_bits, AndBitsArgs, 256, 0)

#define NOCK_KERNELS_tensor(X)            \
  X(plain_tile, PlainTileArgs, 256, 4)    \
  X(tile, TileArgs, 256, 0)               \
  X(row_lengths, RowLengthsArgs, 256, 0)  \
  X(restride, RestrideArgs, 256, 0)

#define NOCK_KERNELS_lists(X)             \
  X(plain_pad, PlainPadArgs, 256, 4)      \
  X(pad, PadArgs, 256, 0)                 \
  X(list_extent, ListExtentArgs, 256, 0)

// A family is compiled as one module, from backends/gpu/FAMILY.cu.
#define NOCK_KERNEL_FAMILIES(F, X) \
  F(copy, X) F(check, X) F(scan, X) F(take, X) F(encode, X) F(tensor, X) F(lists, X)
// clang-format on

#define NOCK_KERNELS_OF(family, X) NOCK_KERNELS_##family(X)
#define NOCK_KERNELS(X) NOCK_KERNEL_FAMILIES(NOCK_KERNELS_OF, X)

namespace nock::detail {

/// Each kernel has a number, in the order of the list.
enum class KernelId : std::uint8_t {
#define NOCK_KERNEL_ID(name, Args, threads, resident) name,
  NOCK_KERNELS(NOCK_KERNEL_ID)
#undef NOCK_KERNEL_ID
};

struct KernelInfo {
  KernelId id;
  /// This is the symbol in the GPU's module, and what reports call the kernel.
  const char* name;
  unsigned threads;
};

/// Holds the row of the kernel that takes `Args`.
template <class Args>
inline constexpr auto kernel_info = nullptr;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define NOCK_KERNEL_INFO(name, Args, threads, resident) \
  struct Args;                                          \
  template <>                                           \
  inline constexpr KernelInfo kernel_info<Args>{KernelId::name, "nock_" #name, threads};
NOCK_KERNELS(NOCK_KERNEL_INFO)
#undef NOCK_KERNEL_INFO

#define NOCK_KERNEL_ROW(name, Args, threads, resident) kernel_info<Args>,
/// The index is a `KernelId`.
inline constexpr std::array all_kernels{NOCK_KERNELS(NOCK_KERNEL_ROW)};
#undef NOCK_KERNEL_ROW
// NOLINTEND(bugprone-macro-parentheses)

/// Threads in a block of the kernel that takes `Args`.
template <class Args>
inline constexpr unsigned block_threads = kernel_info<Args>.threads;

}  // namespace nock::detail
