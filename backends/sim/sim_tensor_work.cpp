/// `SimBackend::run`: the work again with addresses that the host can use.
#include <vector>

#include "sim/sim_backend.hpp"

namespace nock::detail {
namespace {

class Translation {
 public:
  explicit Translation(SimBackend& backend) : backend_(backend) {}

  TensorWork operator()(TileArgs work) {
    read(work.band_starts, work.bands + 1);
    read(work.slices, work.band_starts[work.bands]);
    slices_.assign(work.slices, work.slices + work.band_starts[work.bands]);
    int64_t parent_count = 0;
    for (ColumnSlice& slice : slices_) {
      read(slice.values);
      read(slice.validity);
      parent_count = std::max<int64_t>(parent_count, slice.first_parent + slice.parents);
    }
    read(work.parents, parent_count);
    parents_.assign(work.parents, work.parents + parent_count);
    for (ParentValidity& parent : parents_) read(parent.bits);
    work.slices = slices_.data();
    work.parents = parents_.data();
    read(work.selection.offsets);
    read(work.selection.starts);
    write(work.first_error, 1);
    write(work.out, work.rows * work.columns * work.target.width);
    return work;
  }

  TensorWork operator()(RowLengths work) {
    for (const std::byte** pointer : {&work.validity, &work.values, &work.second}) read(*pointer);
    write(work.groups, work.group_count());
    write(work.offsets, work.rows + 1);
    write(work.starts, work.rows);
    return work;
  }

  TensorWork operator()(Restride work) {
    read(work.source);
    write(work.out, work.units);
    return work;
  }

 private:
  template <class T>
  void read(const T*& pointer, int64_t count = 0) {
    pointer = reinterpret_cast<const T*>(backend_.reach(pointer, count * int64_t{sizeof(T)}));
  }
  template <class T>
  void write(T*& pointer, int64_t count) {
    if (!pointer) return;
    pointer = reinterpret_cast<T*>(backend_.reach_to_write(pointer, count * int64_t{sizeof(T)}));
  }

  SimBackend& backend_;
  std::vector<ColumnSlice> slices_;
  std::vector<ParentValidity> parents_;
};

}  // namespace

void SimBackend::run(const TensorWork& work, StreamHandle stream) {
  launch("run", stream, [work, this] {
    Translation translation{*this};
    const TensorWork readable = std::visit(translation, work);
    for (int64_t block = 0; block < blocks_of(readable); ++block) run_on_host(readable, block);
  });
}

}  // namespace nock::detail
