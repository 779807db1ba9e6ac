#include "cdata/wrap.hpp"

#include <deque>
#include <memory>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "nock/error.hpp"
#include "telemetry/error_handler.hpp"

namespace nock::detail {
namespace {

/// Calls the engine's callback when it is destroyed.
class ReleaseGuard {
 public:
  explicit ReleaseGuard(std::function<void()>& release) noexcept { release_.swap(release); }
  ReleaseGuard(ReleaseGuard&& other) noexcept : ReleaseGuard(other.release_) {}
  ~ReleaseGuard() {
    if (release_) reporting_errors(release_);
  }

 private:
  std::function<void()> release_;
};

/// Owns the structs that describe some `Buffers`. Only import sees them, and it moves no child, so
/// the root alone owns anything.
template <class Struct>
class Tree {
 public:
  explicit Tree(ReleaseGuard guard) : guard_(std::move(guard)) {}

  static Owned<Struct> of(const Buffers& buffers, ReleaseGuard guard) {
    auto tree = std::make_unique<Tree>(std::move(guard));
    Struct root = *tree->add(buffers, 0);
    root.private_data = tree.release();
    return Owned<Struct>{&root};
  }

 private:
  void describe(const Buffers& from, ArrowSchema& node) {
    node.format = from.format.c_str();
    node.name = from.name.c_str();
    node.flags = from.nullable ? ARROW_FLAG_NULLABLE : 0;
  }
  void describe(const Buffers& from, ArrowArray& node) {
    node.length = from.length;
    node.offset = from.offset;
    node.null_count = from.null_count;
    node.n_buffers = std::ssize(from.buffers);
    node.buffers = buffers_.emplace_back(from.buffers).data();
  }

  Struct* add(const Buffers& from, int depth) {
    if (depth > max_depth)
      throw InvalidArray{str_cat("the buffers are nested more than ", max_depth, " deep")};
    if (from.dictionary.size() > 1) throw InvalidArray{"an array cannot have several dictionaries"};
    Struct& node = nodes_.emplace_back();
    describe(from, node);
    auto& children = children_.emplace_back();
    for (const Buffers& child : from.children) children.push_back(add(child, depth + 1));
    node.n_children = std::ssize(children);
    node.children = children.data();
    if (!from.dictionary.empty()) node.dictionary = add(from.dictionary.front(), depth + 1);
    node.release = [](Struct* self) {
      delete static_cast<Tree*>(self->private_data);
      self->release = nullptr;
    };
    return &node;
  }

  ReleaseGuard guard_;
  std::deque<Struct> nodes_;
  std::deque<std::vector<Struct*>> children_;
  std::deque<std::vector<const void*>> buffers_;
};

}  // namespace

Wrapped as_arrow(const Buffers& buffers, Device device, std::function<void()> release) {
  std::function<void()> nothing;
  Wrapped out;
  Tree<ArrowArray>::of(buffers, ReleaseGuard{release}).move_to(&out.array->array);
  out.array->device_type = device.type();
  out.array->device_id = device.id();
  out.schema = Tree<ArrowSchema>::of(buffers, ReleaseGuard{nothing});
  return out;
}

}  // namespace nock::detail
