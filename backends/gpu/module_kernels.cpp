#include "gpu/module_kernels.hpp"

namespace nock::detail {

void ModuleKernels::run_copy_ops(const CopyOp* table, int64_t count, std::byte* out,
                                 StreamHandle stream) {
  run(Kernel::ops, count, {static_cast<void*>(&table), static_cast<void*>(&out)}, stream);
}

void ModuleKernels::run_checks(const Check* table, int64_t count, CheckResult* out,
                               StreamHandle stream) {
  run(Kernel::rules, count, {static_cast<void*>(&table), static_cast<void*>(&out)}, stream);
}

void ModuleKernels::run(const TensorWork& work, StreamHandle stream) {
  const void* argument = std::visit([](const auto& each) -> const void* { return &each; }, work);
  const auto* args = std::get_if<TileArgs>(&work);
  const Kernel kernel = args ? (args->is_plain ? Kernel::tile : Kernel::tile_any)
                        : std::holds_alternative<RowLengths>(work) ? Kernel::scan_rows
                                                                   : Kernel::restride;
  run(kernel, blocks_of(work), {argument}, stream);
}

void ModuleKernels::run(Kernel kernel, int64_t blocks, std::array<const void*, 2> arguments,
                        StreamHandle stream) {
  launch(static_cast<std::size_t>(kernel), static_cast<unsigned>(blocks),
         const_cast<void**>(arguments.data()), stream);
}

}  // namespace nock::detail
