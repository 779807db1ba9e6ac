/// Fills in an `ArrowSchema` from a `Field`.
#include "cdata/export.hpp"
#include "cdata/export_release.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

/// An exported schema. Its strings point into the field, which it keeps alive.
class ExportedSchema final : public ExportedTree<ArrowSchema> {
 public:
  explicit ExportedSchema(FieldPtr field)
      : ExportedTree(count_nodes(*field)), field_(std::move(field)) {
    write(*field_, root());
  }

  [[nodiscard]] std::string describe() const override { return "schema of " + type_name(*field_); }

 private:
  void write(const Field& field, ArrowSchema& node) noexcept {
    node.format = field.format.c_str();
    node.name = field.name.c_str();
    node.metadata = field.metadata.empty() ? nullptr : field.metadata.data();
    node.flags = field.flags;
    branch(node, field);
    for (std::size_t i = 0; i < field.children.size(); ++i)
      write(field.children[i], *node.children[i]);
    if (field.dictionary) write(*field.dictionary, *node.dictionary);
  }

  FieldPtr field_;
};

}  // namespace

std::size_t count_nodes(const Field& field) noexcept {
  std::size_t nodes = 1 + (field.dictionary ? count_nodes(*field.dictionary) : 0);
  for (const Field& child : field.children) {
    nodes += child.children.empty() && !child.dictionary ? 1 : count_nodes(child);
  }
  return nodes;
}

Owned<ArrowSchema> export_schema(FieldPtr field) {
  return ExportedSchema::open(std::make_shared<ExportedSchema>(std::move(field)));
}

}  // namespace nock::detail
