/// Plans the copy of dictionary arrays, and unifies the chunks' dictionaries where they differ.
#include <algorithm>

#include "array/dictionary_memo.hpp"
#include "transfer/plan/planner.hpp"

namespace nock::detail {
namespace {

bool is_ordered(const Field& field) noexcept {
  return (field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0;
}

/// Builds the union of several dictionaries, as rows of the originals.
class Unifier {
 public:
  Unifier(Planner& planner, const Node& node)
      : planner_(planner), node_(node), path_(node.path.dictionary()) {}

  /// Adds a dictionary, and returns the code that each of its values has in the union. The first
  /// dictionary keeps its codes.
  std::span<const int64_t> add(const Array& dictionary) {
    const Field& field = *node_.from.dictionary;
    const Array readable = planner_.source().on_host(field, dictionary);
    const bool is_first = values_.empty();
    const auto [codes, new_rows, keeps_order] = memo_.add(field, readable, path_, is_first);
    if (is_first) values_.push_back({&dictionary, dictionary.offset, 0});
    for (const int64_t row : new_rows) append(dictionary, row);
    if (is_ordered(node_.from) && !keeps_order) {
      throw Unsupported{
          str_cat(node_.path.describe(),
                  ": its chunks have ordered dictionaries, and one does not follow the "
                  "order of the longest; give them the same dictionary first")};
    }
    return planner_.source().scratch().copy_of(codes);
  }

  [[nodiscard]] int64_t size() const noexcept { return memo_.size(); }
  std::vector<Segment> take_values() noexcept { return std::move(values_); }

 private:
  void append(const Array& dictionary, int64_t row) {
    Segment& last = values_.back();
    if (last.array == &dictionary && last.first + last.length == dictionary.offset + row) {
      ++last.length;
    } else {
      values_.push_back({&dictionary, dictionary.offset + row, 1});
    }
  }

  Planner& planner_;
  const Node& node_;
  Path path_;
  DictionaryMemo memo_;
  std::vector<Segment> values_;
};

struct Unified {
  std::vector<Segment> values;
  int64_t size = 0;
  /// For each segment, a table from its codes to those of `values`, or null if no code changes.
  std::vector<const std::byte*> tables;
};

Unified unify(Planner& planner, const Node& node) {
  if (node.segments.empty()) return {};
  const auto dictionary_of = [](const Segment& segment) -> const Array& {
    return *segment.array->dictionary;
  };
  // An ordered dictionary keeps its order only if the others' values are placed within it.
  const Array& base = dictionary_of(
      is_ordered(node.from)
          ? *std::ranges::max_element(node.segments, {},
                                      [&](const Segment& s) { return dictionary_of(s).length; })
          : node.segments.front());
  Unified unified{{Segment::whole(base)}, base.length, {node.segments.size(), nullptr}};

  std::optional<Unifier> unifier;
  for (std::size_t i = 0; i < node.segments.size(); ++i) {
    const Array& dictionary = dictionary_of(node.segments[i]);
    if (identical(dictionary, base)) continue;
    if (i > 0 && identical(dictionary, dictionary_of(node.segments[i - 1]))) {
      unified.tables[i] = unified.tables[i - 1];
      continue;
    }
    if (!unifier) unifier.emplace(planner, node).add(base);
    unified.tables[i] = std::as_bytes(unifier->add(dictionary)).data();
  }
  if (unifier) {
    unified.size = unifier->size();
    unified.values = unifier->take_values();
  }
  return unified;
}

}  // namespace

void plan_dictionary(Planner& planner, const Node& node) {
  const Unified unified = unify(planner, node);
  const Layout& from = node.from.layout;
  // A dictionary may have more values than its codes can name, as long as no code changes.
  const bool unchanged = from == node.to.layout &&
                         std::ranges::all_of(unified.tables, [](auto* table) { return !table; });
  if (unchanged) {
    planner.plan_values(node, 1, from.width);
  } else {
    const int width = planner.integer_width(node.to, node.path, unified.size - 1, "codes");
    planner.emit_buffer(node.out.buffers[1], [&] {
      for (std::size_t i = 0; i < node.segments.size(); ++i) {
        const Segment& segment = node.segments[i];
        if (segment.length == 0) continue;
        if (segment.array->null_count.get() == segment.array->length) {
          // The segment is all null, so its dictionary may be empty. Some consumers look a code up
          // before they mask it.
          planner.emit_fill(0, saturating_product(segment.length, width));
          continue;
        }
        planner.emit({.kind = CopyKind::recode,
                      .from_width = static_cast<std::uint8_t>(from.width),
                      .to_width = static_cast<std::uint8_t>(width),
                      .from_signed = from.number == Number::signed_integer,
                      .source = segment.buffer(1).data + (segment.first * from.width),
                      .table = unified.tables[i],
                      .limit = segment.array->dictionary->length,
                      .size = saturating_product(segment.length, width)});
      }
    });
  }
  planner.plan_dictionary_values(node, unified.values);
}

}  // namespace nock::detail
