#include "load/loader_state.hpp"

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

}  // namespace

LoaderState::LoaderState(const Destination& destination, LoadOptions given)
    : spec(TargetSpec::of(destination, ResolvedDevice::cpu())), options(std::move(given)) {
  static_cast<void>(spec.location.require_backend());
  require_at_least(1, options.rows, "rows");
  require_at_least(0, options.prefetch, "prefetch");
  require_at_least(1, options.max_bytes, "max_bytes");
  require_at_least(1, options.window, "the shuffle's window");
  if (!options.rows && (options.shuffle || options.remainder != Remainder::keep))
    options.rows = default_rows;
  for (const auto& [name, values] : std::exchange(options.categories, {})) {
    vocabularies_[{name, 0}] =
        std::make_shared<Vocabulary>(Access::impl(values), Path{.name = name});
    categorised.push_back(name);
  }
}

std::shared_ptr<Vocabulary> LoaderState::vocabulary_for(const Field& column, int64_t repeat) const {
  const Lock lock{mutex_};
  auto found = vocabularies_.find({column.name, repeat});
  if (found == vocabularies_.end()) {
    if (!column.dictionary) return nullptr;
    found = vocabularies_
                .try_emplace({column.name, repeat}, std::make_shared<Vocabulary>(column.dictionary))
                .first;
  }
  found->second->check(column);
  return found->second;
}

Columns::Columns(const LoaderState& state, FieldPtr source_type) : source(std::move(source_type)) {
  if (const auto& names = state.options.columns) {
    for (const std::string& name : *names) positions.push_back(column_named(*source, name));
  } else {
    positions.resize(source->children.size());
    std::iota(positions.begin(), positions.end(), 0);
  }
  Field on_the_way{source->format, source->name, source->metadata, source->flags, source->layout};
  Field result = on_the_way;
  std::map<std::string_view, int64_t> repeats;
  for (const std::size_t position : positions) {
    const Field& column = source->children[position];
    const auto& vocabulary =
        vocabularies.emplace_back(state.vocabulary_for(column, repeats[column.name]++));
    Field& codes = on_the_way.children.emplace_back(column);
    Field& with_values = result.children.emplace_back(column);
    if (!vocabulary) continue;
    codes.set_format("i");
    codes.dictionary.reset();
    if (vocabulary->is_fixed()) {
      // The column's metadata may name an extension type, or describe the old dictionary.
      codes.metadata.clear();
      codes.flags &= ARROW_FLAG_NULLABLE;
    }
    with_values = codes;
    with_values.dictionary = vocabulary->type();
    with_values.codes = vocabulary->is_fixed()   ? Codes::chosen
                        : state.options.is_shard ? Codes::local
                                                 : Codes::any;
  }
  for (const std::string& name : state.categorised) {
    if (repeats[name] != 1)
      throw InvalidArgument{
          str_cat("categories name ", quote(name), ", which is not one of the loaded columns")};
  }
  encoded = std::make_shared<const Field>(std::move(on_the_way));
  output = std::make_shared<const Field>(std::move(result));
}

}  // namespace nock::detail
