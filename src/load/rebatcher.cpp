#include "load/rebatcher.hpp"

#include "transfer/array_source.hpp"
#include "transfer/transfer.hpp"

namespace nock::detail {
namespace {

constexpr int64_t default_window_bytes = 256 * mib;
constexpr int64_t default_window_rows = int64_t{1} << 22;

std::mt19937_64 seeded(std::uint64_t seed, std::uint64_t epoch) {
  std::seed_seq words{seed, seed >> 32U, epoch, epoch >> 32U};
  return std::mt19937_64{words};
}

DeviceArrayPtr first_rows(const DeviceArray& chunk, int64_t rows) {
  return std::make_shared<const DeviceArray>(DeviceArray{
      chunk.field, slice_columns(*chunk.field, chunk.array, 0, std::min(rows, chunk.array.length)),
      chunk.location, nullptr});
}

}  // namespace

Rebatcher::Rebatcher(ChunkSourcePtr source, const LoadOptions& options,
                     std::shared_ptr<const Columns> columns, std::uint64_t epoch)
    : source_(std::move(source)),
      options_(options),
      columns_(std::move(columns)),
      latest_codes_(columns_->positions.size()),
      random_(seeded(options.seed, epoch)) {}

bool Rebatcher::has_rows(const std::atomic<bool>& stop) {
  while (used_ == chunk_.length) {
    chunk_ = {};
    used_ = 0;
    const auto next = stop ? std::nullopt : source_->next();
    if (!next) return false;
    for (const std::size_t position : columns_->positions)
      chunk_.children.push_back(next->data->array.children[position]);
    chunk_.length = next->data->array.length;
  }
  return true;
}

int64_t Rebatcher::window_rows() const {
  const int64_t rows = options_.rows.value_or(chunk_.length);
  if (!options_.shuffle) return rows;
  if (options_.window) return std::max(rows, *options_.window / rows * rows);
  const int64_t sampled = std::min<int64_t>(chunk_.length - used_, 4096);
  int64_t bytes = 1;
  for (std::size_t i = 0; i < chunk_.children.size(); ++i) {
    const Field& field = columns_->source->children[columns_->positions[i]];
    bytes += columns_->vocabularies[i]
                 ? 4 * sampled
                 : payload_bytes({{columns_->source, &field},
                                  slice(field, chunk_.children[i], used_, sampled),
                                  ResolvedDevice::cpu(),
                                  nullptr});
  }
  return std::max(
      rows, std::min(default_window_rows, default_window_bytes * sampled / bytes) / rows * rows);
}

DeviceArrayPtr Rebatcher::take(int64_t rows) {
  Array part{.length = std::min(rows, chunk_.length - used_)};
  part.children.reserve(chunk_.children.size());
  for (std::size_t i = 0; i < chunk_.children.size(); ++i) {
    const Field& field = columns_->source->children[columns_->positions[i]];
    Array column = slice(field, chunk_.children[i], used_, part.length);
    const auto& vocabulary = columns_->vocabularies[i];
    part.children.push_back(vocabulary ? vocabulary->encode(field, column, latest_codes_[i])
                                       : std::move(column));
  }
  used_ += part.length;
  auto taken = std::make_shared<const DeviceArray>(
      DeviceArray{columns_->encoded, std::move(part), ResolvedDevice::cpu(), nullptr});
  if (const int64_t batch = options_.rows.value_or(0);
      options_.remainder == Remainder::pad && padding_rows_ < batch) {
    padding_rows_ += padding_.emplace_back(first_rows(*taken, batch - padding_rows_))->array.length;
  }
  return taken;
}

void Rebatcher::pad(Window& window) const {
  const int64_t batch = options_.rows.value_or(1);
  if (options_.remainder != Remainder::pad) return;
  for (std::size_t i = 0; window.rows % batch != 0; ++i) {
    window.rows +=
        window.chunks
            .emplace_back(first_rows(*padding_[i % padding_.size()], batch - (window.rows % batch)))
            ->array.length;
  }
}

void Rebatcher::shuffle(Window& window) {
  if (window.chunks.size() > 1) {
    std::vector<const DeviceArray*> parts(window.chunks.size());
    std::ranges::transform(window.chunks, parts.begin(), &DeviceArrayPtr::get);
    const auto always = [](std::string_view /*format*/, bool /*has_dictionary*/) { return true; };
    window.chunks = {join_on_host(columns_->encoded, parts, {.may_widen = always})};
  }
  // Unlike std::shuffle, this gives one order with every standard library.
  window.order.resize(window.rows);
  for (std::size_t i = 0; i < window.order.size(); ++i) {
    window.order[i] = static_cast<int64_t>(i);
    std::swap(window.order[i], window.order[random_() % (i + 1)]);
  }
}

std::vector<HostBatch> Rebatcher::next(const std::atomic<bool>& stop) {
  if (error_) std::rethrow_exception(error_);
  const auto window = std::make_shared<Window>();
  try {
    const int64_t wanted = has_rows(stop) ? window_rows() : 0;
    while (window->rows < wanted && has_rows(stop)) {
      window->rows += window->chunks.emplace_back(take(wanted - window->rows))->array.length;
    }
  } catch (...) {
    error_ = std::current_exception();
  }
  if (stop) return {};
  pad(*window);
  for (const auto& vocabulary : columns_->vocabularies)
    window->dictionaries.push_back(vocabulary ? vocabulary->values() : nullptr);
  if (options_.shuffle) shuffle(*window);

  std::vector<HostBatch> host_batches;
  const int64_t batch = options_.rows.value_or(window->rows);
  for (int64_t at = 0; at < window->rows; at += batch) {
    const int64_t rows = std::min(batch, window->rows - at);
    if (rows < batch && options_.remainder == Remainder::drop) break;
    host_batches.push_back({window, options_.shuffle ? std::span{window->order}.subspan(at, rows)
                                                     : std::span<int64_t>{}});
  }
  if (host_batches.empty() && error_) std::rethrow_exception(error_);
  return host_batches;
}

}  // namespace nock::detail
