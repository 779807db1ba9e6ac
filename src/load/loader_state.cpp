#include "load/loader_state.hpp"

#include <algorithm>
#include <numeric>

#include "base/strings.hpp"
#include "compute/field_path.hpp"
#include "device/access.hpp"
#include "exchange/stream_release.hpp"
#include "types/type_name.hpp"

namespace nock::detail {
namespace {

constexpr int64_t default_rows = 65'536;

void require_at_least(int64_t least, const std::optional<int64_t>& value, const char* name) {
  if (value && *value < least)
    throw InvalidArgument{str_cat(name, " must be at least ", least, ", not ", *value)};
}

bool has_dictionary(const Field& field) noexcept {
  return field.dictionary || std::ranges::any_of(field.children, has_dictionary);
}

Steps steps_to_categories(const Field& columns, const std::string& name) {
  try {
    return steps_to_field(columns, name);
  } catch (const InvalidArgument&) {
    throw InvalidArgument{
        str_cat("categories name ", quote(name), ", which is not one of the loaded columns")};
  }
}

/// Works out the types that follow from the chosen columns and their coded nodes.
void derive_types(Columns& columns, bool is_shard) {
  const Field& source = *columns.source_type;
  Field window = source;
  Field encoded = source;
  for (const auto& [steps, encoder, dictionary, list_depth] : columns.coded) {
    if (node_at(source, steps).dictionary) {
      make_int32(node_at(window, steps));
    } else if (encoder) {
      columns.encoded_later.push_back({steps, *encoder});
    }
    if (encoder) {
      const auto named = std::span{steps}.first(steps.size() - list_depth);
      node_at(encoded, named) = type_of_codes(node_at(source, named), list_depth);
    } else {
      make_int32(node_at(encoded, steps));
      node_at(encoded, steps).codes = is_shard ? Codes::local : Codes::any;
    }
  }
  columns.has_own_dictionaries = has_dictionary(encoded);
  Field batch = encoded;
  for (const CodedNode& node : columns.coded) {
    if (node.dictionary) node_at(batch, node.steps).dictionary = node.dictionary->type();
  }
  columns.window_type = std::make_shared<const Field>(std::move(window));
  columns.encoded_type = std::make_shared<const Field>(std::move(encoded));
  columns.batch_type = std::make_shared<const Field>(std::move(batch));
}

}  // namespace

LoaderState::LoaderState(const Destination& destination, LoadOptions given)
    : spec(TargetSpec::of(destination, ResolvedDevice::cpu())), options(std::move(given)) {
  static_cast<void>(spec.location.require_backend());
  if (options.release == Release::stream) check_release_stream(options.stream, spec.location);
  if (spec.location.is_cpu()) options.stream = {};
  // This refuses a stream of another device.
  if (options.stream.named()) BoundStream::after(nullptr, *spec.location.backend, options.stream);
  require_at_least(1, options.rows, "rows");
  require_at_least(0, options.prefetch, "prefetch");
  require_at_least(1, options.max_bytes, "max_bytes");
  require_at_least(1, options.window, "the shuffle's window");
  if (!options.rows && (options.shuffle || options.cache || options.remainder != Remainder::keep))
    options.rows = default_rows;
  for (const auto& [name, column] : std::exchange(options.categories, {})) {
    const DeviceArray& values = *Access::impl(column);
    CodedNode& node = categories_[name];
    node.encoder = std::make_shared<const VocabularyTable>(
        values, nullptr, "the categories of " + Path{.name = name}.describe());
    node.dictionary = std::make_shared<LoaderDictionary>(values);
  }
  for (const auto& [name, encoder] : std::exchange(options.encoders, {})) {
    if (!categories_.try_emplace(name, CodedNode{{}, code_source(encoder), nullptr}).second)
      throw InvalidArgument{Path{.name = name}.describe() + " has both categories and an encoder"};
  }
}

void LoaderState::find_dictionaries(const Field& node, Steps& steps, DictionaryKey& key,
                                    const std::set<Steps>& named,
                                    std::vector<CodedNode>& found) const {
  if (named.contains(steps)) return;
  // Where rows keep their order, a nested dictionary can stay each batch's own.
  const bool mixes_chunks = options.shuffle || options.cache;
  for (std::size_t i = 0; mixes_chunks && i < node.children.size(); ++i) {
    steps.push_back(i);
    find_dictionaries(node.children[i], steps, key, named, found);
    steps.pop_back();
  }
  if (!node.dictionary) return;
  std::get<Steps>(key).assign(steps.begin() + 1, steps.end());
  const Lock lock{mutex_};
  auto& dictionary = dictionaries_[key];
  if (!dictionary) dictionary = std::make_shared<LoaderDictionary>(node.dictionary);
  if (!same_type(*node.dictionary, *dictionary->type())) {
    throw InvalidArgument{str_cat(Path{.name = std::get<std::string>(key)}.describe(),
                                  " has values of type ", type_name(*node.dictionary),
                                  ", but in an earlier pass they were ",
                                  type_name(*dictionary->type()))};
  }
  found.push_back({steps, std::nullopt, dictionary});
}

std::shared_ptr<const Columns> LoaderState::columns_of(const Field& source) const {
  const auto columns = std::make_shared<Columns>();
  if (options.columns) {
    for (const std::string& name : *options.columns)
      columns->positions.push_back(column_named(source, name));
  } else {
    columns->positions.resize(source.children.size());
    std::iota(columns->positions.begin(), columns->positions.end(), 0);
  }
  const auto chosen_type = std::make_shared<Field>(
      Field{source.format, source.name, source.metadata, source.flags, source.layout});
  Field& chosen = *chosen_type;
  for (const std::size_t position : columns->positions)
    chosen.children.push_back(source.children[position]);
  std::set<Steps> named;
  for (const auto& [name, given] : categories_) {
    CodedNode& node = columns->coded.emplace_back(given);
    node.steps = steps_to_categories(chosen, name);
    named.insert(node.steps);
    // NOLINTNEXTLINE(*-optional-access)
    const Steps lists = steps_to_values(*type_at(chosen_type, node.steps), node.encoder.value());
    node.steps.insert(node.steps.end(), lists.begin(), lists.end());
    node.list_depth = lists.size();
    // Tensors cannot be made of lists of dictionaries.
    if (!lists.empty()) node.dictionary.reset();
  }
  std::map<std::string_view, int64_t> repeats;
  for (std::size_t i = 0; i < chosen.children.size(); ++i) {
    const Field& column = chosen.children[i];
    Steps steps{i};
    DictionaryKey key{column.name, repeats[column.name]++, {}};
    find_dictionaries(column, steps, key, named, columns->coded);
  }
  columns->source_type = chosen_type;
  derive_types(*columns, options.is_shard);
  return columns;
}

std::shared_ptr<const CachedRows> LoaderState::cache() const {
  const Lock lock{mutex_};
  return cache_;
}

std::shared_ptr<const CachedRows> LoaderState::fill_cache(
    std::shared_ptr<const CachedRows> rows) const {
  const Lock lock{mutex_};
  if (!cache_) cache_.swap(rows);
  return cache_;
}

}  // namespace nock::detail
