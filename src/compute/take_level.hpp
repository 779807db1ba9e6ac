/// One level of a `take`: all the arrays of the tree whose rows are known by now. The rows of a
/// list's child are known only once the list has been measured, so that child is on the next level.
#pragma once

#include <deque>

#include "compute/output_buffers.hpp"
#include "compute/row_sources.hpp"
#include "kernels/take.hpp"

namespace nock::detail {

/// What the levels of one call share.
struct TakeWork {
  ExecContext& context;
  OutputBuffers& outputs;
  std::span<const DeviceArrayPtr> chunks;
  Tags tags;
  /// Paths point to their parents, so all of them are kept here.
  std::deque<Path> paths = {};
};

/// One node of the tree, in every chunk and in every batch.
struct TakeNode {
  struct Source {
    const Field* field;
    const Array* array;
    /// The position in the array's buffers of the row whose tag has row 0.
    int64_t first;
  };
  struct Output {
    Array* array;
    const int64_t* tags;
    int64_t count;
  };

  const Field* field;
  const Path* path;
  std::vector<Source> sources = {};
  std::vector<Output> outputs = {};
};

/// A level takes at most four launches, however many rows, columns and batches it has.
class TakeLevel {
 public:
  TakeLevel(TakeWork& work, std::vector<TakeNode> nodes);

  /// Queues the level's work, and returns the nodes of the next. The host waits if it has to learn
  /// the lengths of rows.
  std::vector<TakeNode> launch();
  /// Completes the results, as with their null counts. The work and its buffers must be finished.
  void finish() const;

 private:
  static constexpr int no_buffer = -1;

  /// Fills a node's buffer of narrow values, its buffer of bits, or both.
  struct Gather {
    const TakeNode* node;
    int64_t first_source;
    int width;
    int values;
    int bits;
  };

  /// Fills a node's offsets or the like, and copies or lists its rows' elements.
  struct Ranges {
    const TakeNode* node;
    int64_t first_source;
    RowForm form;
    /// The child that has the elements, or -1 if they are the node's own bytes.
    int child;
    /// The bytes in an element, or no value if the child is left to the next level.
    std::optional<int64_t> element_bytes;
    /// For each batch, the number of its elements, and the buffer that receives them.
    std::vector<int64_t> totals = {};
    std::vector<Buffer*> buffers = {};
  };

  void describe(const TakeNode& node);
  template <class Change>
  int64_t add_sources(const TakeNode& node, const Change& change);
  void add_ranges(const TakeNode& node, RowForm form, int child);
  [[nodiscard]] TakeNode child_of(const TakeNode& node, std::size_t index, bool shares_rows) const;

  void measure();
  static void check_totals(const Ranges& step);
  void request_buffers(std::size_t batch);
  void launch_gathers();
  std::vector<TakeNode> launch_ranges();

  TakeWork& work_;
  std::deque<TakeNode> nodes_;
  RowSources sources_;
  const RowSource* staged_sources_ = nullptr;
  std::vector<Gather> gathers_;
  std::vector<Ranges> ranges_;
  /// The number of elements in each tile of `ranges_`, in order.
  std::vector<int64_t> tile_elements_;
  /// The number of valid rows in each tile of `gathers_`, in order.
  std::span<const int64_t> tile_valid_rows_;
};

}  // namespace nock::detail
