#include "memory/unpooled.hpp"

#include "memory/pool.hpp"
#include "memory/quarantine.hpp"
#include "telemetry/counters.hpp"

namespace nock::detail {
namespace {

class CountedBlock : public Block {
 public:
  explicit CountedBlock(Backend& backend) : Block(&backend), backend_(backend) {}
  ~CountedBlock() override { add(-bytes_); }

  [[nodiscard]] int64_t pool_bytes() const noexcept override { return bytes_; }

  void hold(std::byte* memory, int64_t bytes) noexcept {
    set_data(memory);
    bytes_ = bytes;
    add(bytes);
  }

 protected:
  [[nodiscard]] Backend& backend() const noexcept { return backend_; }

 private:
  static void add(int64_t bytes) noexcept {
    count(&Stats::reserved_bytes, bytes);
    count(&Stats::live_bytes, bytes);
  }

  Backend& backend_;
  int64_t bytes_ = 0;
};

class UnpooledBlock final : public CountedBlock {
 public:
  UnpooledBlock(Backend& backend, Space space) : CountedBlock(backend), space_(space) {}
  ~UnpooledBlock() override {
    if (data()) backend().clean_up([&] { backend().free(space_, data(), pool_bytes()); });
  }

  void prepare_to_free(SourceLine /*where*/) noexcept override { await_device(backend(), *this); }

 private:
  Space space_;
};

struct ShareableBlock final : CountedBlock {
  using CountedBlock::CountedBlock;
  std::unique_ptr<Sharer::Memory> memory;
};

struct Reservation {
  Reservation(Backend& backend, int64_t bytes)
      : backend(backend), bytes(bytes), begin(backend.mapper()->reserve(bytes)) {}
  ~Reservation() {
    backend.clean_up([&] { backend.mapper()->unreserve(begin, bytes); });
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  Backend& backend;
  int64_t bytes;
  std::byte* begin;
};

class MappedBlock final : public CountedBlock {
 public:
  MappedBlock(std::shared_ptr<Reservation> reservation, std::byte* read_only)
      : CountedBlock(reservation->backend),
        reservation_(std::move(reservation)),
        read_only_(read_only) {}
  ~MappedBlock() override {
    if (!data()) return;
    for (std::byte* mapping : {data(), read_only_}) {
      if (mapping) backend().clean_up([&] { backend().mapper()->unmap(mapping, pool_bytes()); });
    }
  }

  [[nodiscard]] const std::byte* shared_data() const noexcept override {
    return read_only_ ? read_only_ : data();
  }

 private:
  std::shared_ptr<Reservation> reservation_;
  std::byte* read_only_;
};

}  // namespace

BlockPtr allocate_unpooled(Backend& backend, Space space, int64_t bytes) {
  auto block = std::make_unique<UnpooledBlock>(backend, space);
  Pool::of(backend, space).make_room(bytes, [&] {
    std::byte* memory = backend.allocate(space, bytes);
    if (memory) block->hold(memory, bytes);
    return memory != nullptr;
  });
  return share(std::move(block));
}

BlockPtr allocate_shareable(Backend& backend, int64_t bytes) {
  auto block = std::make_unique<ShareableBlock>(backend);
  Pool::of(backend, Space::device).make_room(bytes, [&] {
    block->memory = backend.sharer()->create_memory(bytes);
    return block->memory != nullptr;
  });
  block->hold(block->memory->data, bytes);
  // No lease may write to it, and it is freed by a collection rather than by a destructor.
  block->escape();
  return share(std::move(block));
}

const Sharer::Memory* as_shareable(const Allocation& allocation) noexcept {
  const auto* block = dynamic_cast<const ShareableBlock*>(&allocation);
  return block ? block->memory.get() : nullptr;
}

Guarded allocate_guarded(Backend& backend, int64_t bytes, bool read_only) {
  Mapper& mapper = *backend.mapper();
  Guarded out;
  Pool::of(backend, Space::device).make_room(bytes, [&] {
    const int64_t page = mapper.page_bytes();
    const int64_t size = round_up(bytes, page);
    const auto reservation =
        std::make_shared<Reservation>(backend, page + ((size + page) * (read_only ? 2 : 1)));
    std::byte* writable = reservation->begin + page;
    std::byte* alias = read_only ? writable + size + page : nullptr;
    auto block = std::make_unique<MappedBlock>(reservation, alias);
    if (!mapper.map(writable, alias, size)) return false;
    block->hold(writable, size);
    out = {share(std::move(block)), reservation};
    return true;
  });
  return out;
}

}  // namespace nock::detail
