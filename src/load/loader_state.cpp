#include "load/loader_state.hpp"

#include <algorithm>
#include <numeric>

#include "base/strings.hpp"
#include "device/access.hpp"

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

/// Works out the types that follow from the chosen columns and their coded nodes.
void derive_types(Columns& columns, bool is_shard) {
  const Field& source = *columns.source_type;
  Field window = source;
  Field encoded = source;
  for (const auto& [steps, encoder, dictionary] : columns.coded) {
    if (node_at(source, steps).dictionary) {
      make_int32(node_at(window, steps));
    } else if (encoder) {
      columns.encoded_later.push_back({steps, *encoder});
    }
    if (encoder) {
      encoded.children[steps[0]] = type_of_codes(source.children[steps[0]], steps.size() - 1);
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
                                    std::vector<CodedNode>& found) const {
  // Where rows keep their order, a nested dictionary can stay each batch's own.
  const bool mixes_chunks = options.shuffle || options.cache;
  for (std::size_t i = 0; mixes_chunks && i < node.children.size(); ++i) {
    steps.push_back(i);
    find_dictionaries(node.children[i], steps, key, found);
    steps.pop_back();
  }
  if (!node.dictionary) return;
  std::get<Steps>(key).assign(steps.begin() + 1, steps.end());
  const Lock lock{mutex_};
  auto& dictionary = dictionaries_[key];
  if (!dictionary) dictionary = std::make_shared<LoaderDictionary>(node.dictionary);
  if (!same_type(*node.dictionary, *dictionary->type())) {
    throw InvalidArgument{str_cat(Path{.name = std::get<std::string>(key)}.describe(),
                                  " has values of format ", quote(node.dictionary->format),
                                  ", but in an earlier pass they were ",
                                  quote(dictionary->type()->format))};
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
  Field chosen{source.format, source.name, source.metadata, source.flags, source.layout};
  std::map<std::string_view, int64_t> repeats;
  for (const std::size_t position : columns->positions) {
    Steps steps{chosen.children.size()};
    const Field& column = source.children[position];
    chosen.children.push_back(column);
    DictionaryKey key{column.name, repeats[column.name]++, {}};
    const auto named = categories_.find(column.name);
    if (named == categories_.end()) {
      find_dictionaries(column, steps, key, columns->coded);
      continue;
    }
    CodedNode& node = columns->coded.emplace_back(named->second);
    node.steps = steps_to_values(column, node.encoder.value());  // NOLINT(*-optional-access)
    // Tensors cannot be made of lists of dictionaries.
    if (!node.steps.empty()) node.dictionary.reset();
    node.steps.insert(node.steps.begin(), steps.front());
  }
  for (const auto& [name, node] : categories_) {
    if (repeats[name] != 1)
      throw InvalidArgument{
          str_cat("categories name ", quote(name), ", which is not one of the loaded columns")};
  }
  columns->source_type = std::make_shared<const Field>(std::move(chosen));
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
