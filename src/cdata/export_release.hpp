/// The release callbacks of exported schemas and arrays.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "base/strings.hpp"
#include "cdata/export_registry.hpp"
#include "cdata/owned.hpp"
#include "nock/error.hpp"
#include "types/field.hpp"

namespace nock::detail {

std::size_t count_nodes(const Field& field) noexcept;

/// The `ArrowSchema` or `ArrowArray` structs of one export. Each node is released on its own, so a
/// child that a consumer moves out outlives its parent. `private_data` is the export's id and the
/// node's index.
template <class Struct>
class ExportedTree : public Export {
 public:
  /// Enters the tree in the export registry, and gives its root to the caller.
  static Owned<Struct> open(std::shared_ptr<ExportedTree> tree) {
    Struct root = tree->nodes_.front();
    const ExportId id = tree->id_;
    open_export(id, std::move(tree));
    return Owned<Struct>{&root};
  }

 protected:
  explicit ExportedTree(std::size_t nodes)
      : nodes_(nodes), pointers_(nodes), released_(nodes), live_(nodes) {
    if (nodes > max_nodes)
      throw Unsupported{str_cat("cannot export more than ", max_nodes, " nodes")};
    for (std::size_t i = 0; i < nodes; ++i) {
      pointers_[i] = &nodes_[i];
      nodes_[i].release = release;
      nodes_[i].private_data = as_private_data((id_ << index_bits) | i);
    }
  }

  Struct& root() noexcept { return nodes_.front(); }
  [[nodiscard]] std::size_t index_of(const Struct& node) const noexcept {
    return static_cast<std::size_t>(&node - nodes_.data());
  }
  /// Gives `node` as many blank children as `field` has, and its dictionary.
  void branch(Struct& node, const Field& field) noexcept {
    node.n_children = std::ssize(field.children);
    if (node.n_children > 0) node.children = &pointers_[used_];
    used_ += field.children.size();
    if (field.dictionary) node.dictionary = &nodes_[used_++];
  }

  /// Lets go of what only this node holds.
  virtual void drop(std::size_t /*index*/) noexcept {}

 private:
  static constexpr unsigned index_bits = 20;
  static_assert(max_nodes <= 1U << index_bits);

  static ExportId id_of(const Struct& node) noexcept {
    return export_id_in(node.private_data) >> index_bits;
  }

  static void release(Struct* node) noexcept {
    const ExportId id = id_of(*node);
    const auto tree = std::static_pointer_cast<ExportedTree>(find_export(id));
    const std::size_t released = !tree                         ? 0
                                 : tree->is_intact_root(*node) ? tree->nodes_.size()
                                                               : tree->release_subtree(*node);
    node->release = nullptr;
    if (released == 0) {
      note_double_release(std::is_same_v<Struct, ArrowArray> ? "array" : "schema", id);
    } else if (tree->live_.fetch_sub(released) == released) {
      close_export(id);
    }
  }

  /// Returns whether `node` is the root of an untouched tree. That is the usual case, in which the
  /// whole tree goes at once and no node needs attention.
  [[nodiscard]] bool is_intact_root(const Struct& node) const noexcept {
    return node.private_data == nodes_.front().private_data && live_ == nodes_.size() &&
           std::ranges::all_of(nodes_, [](const Struct& each) { return each.release == release; });
  }

  /// Releases `node` and what lies below it, and returns how many nodes that was.
  std::size_t release_subtree(Struct& node) noexcept {
    const std::size_t index = export_id_in(node.private_data) % (1U << index_bits);
    if (released_[index].exchange(true, std::memory_order_relaxed)) return 0;
    std::size_t released = 1;
    const auto release_child = [&](Struct* child) {
      if (!child || !child->release) return;
      // A consumer may have put a struct of its own in the child's place.
      if (child->release != release || id_of(*child) != id_) return child->release(child);
      const std::size_t below = release_subtree(*child);
      if (below == 0) note_double_release("a child of export", id_);
      released += below;
      child->release = nullptr;
    };
    for (int64_t i = 0; i < node.n_children; ++i) release_child(node.children[i]);
    release_child(node.dictionary);
    drop(index);
    return released;
  }

  ExportId id_ = new_export_id();
  std::vector<Struct> nodes_;
  std::vector<Struct*> pointers_;
  std::vector<std::atomic<bool>> released_;
  std::atomic<std::size_t> live_;
  std::size_t used_ = 1;
};

}  // namespace nock::detail
