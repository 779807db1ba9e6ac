#pragma once

#include <array>

#include "device/kernels.hpp"

namespace nock::detail {

/// The kernels of kernels.cu, for a vendor that loads them as a module.
class ModuleKernels : public Kernels {
 public:
  void run_copy_ops(const CopyOp* table, int64_t count, std::byte* out,
                    StreamHandle stream) override;
  void run_checks(const Check* table, int64_t count, CheckResult* out,
                  StreamHandle stream) override;
  void run(const TensorWork& work, StreamHandle stream) override;

 protected:
  static constexpr std::array kernel_names{"nock_run_pieces", "nock_run_rules", "nock_tile",
                                           "nock_tile_any",   "nock_scan_rows", "nock_restride"};

  /// `kernel` is a position among those names.
  virtual void launch(std::size_t kernel, unsigned blocks, void** arguments,
                      StreamHandle stream) = 0;

 private:
  enum class Kernel : std::uint8_t { ops, rules, tile, tile_any, scan_rows, restride };

  void run(Kernel kernel, int64_t blocks, std::array<const void*, 2> arguments,
           StreamHandle stream);
};

}  // namespace nock::detail

/// Puts a file that the build made into the library, as the bytes from `symbol` on.
#define NOCK_EMBED(symbol, path)                                                             \
  asm(".pushsection .rodata\n.balign 4096\n" #symbol ": .incbin \"" path "\"\n.popsection"); \
  extern "C" [[gnu::visibility("hidden")]] const char symbol
