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

  [[nodiscard]] int64_t counted_bytes() const noexcept override { return bytes_; }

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
    if (data()) backend().clean_up([&] { backend().free(space_, data(), counted_bytes()); });
  }

  void prepare_to_free(SourceLine /*where*/) noexcept override { await_device(backend(), *this); }

 private:
  Space space_;
};

struct ShareableBlock final : CountedBlock {
  using CountedBlock::CountedBlock;
  std::unique_ptr<Ipc::Mapping> memory;
};

struct AddressRange {
  AddressRange(Backend& backend, int64_t bytes)
      : backend(backend), bytes(bytes), begin(backend.virtual_memory()->reserve(bytes)) {}
  ~AddressRange() {
    backend.clean_up([&] { backend.virtual_memory()->unreserve(begin, bytes); });
  }
  AddressRange(const AddressRange&) = delete;
  AddressRange& operator=(const AddressRange&) = delete;

  Backend& backend;
  int64_t bytes;
  std::byte* begin;
};

class MappedBlock final : public CountedBlock {
 public:
  MappedBlock(std::shared_ptr<AddressRange> addresses, std::byte* read_only)
      : CountedBlock(addresses->backend), addresses_(std::move(addresses)), read_only_(read_only) {}
  ~MappedBlock() override {
    if (!data()) return;
    for (std::byte* mapping : {data(), read_only_}) {
      if (mapping)
        backend().clean_up([&] { backend().virtual_memory()->unmap(mapping, counted_bytes()); });
    }
  }

  [[nodiscard]] const std::byte* reader_data() const noexcept override {
    return read_only_ ? read_only_ : data();
  }

 private:
  std::shared_ptr<AddressRange> addresses_;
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
  return make_allocation_ptr(std::move(block));
}

BlockPtr allocate_shareable(Backend& backend, int64_t bytes) {
  auto block = std::make_unique<ShareableBlock>(backend);
  Pool::of(backend, Space::device).make_room(bytes, [&] {
    block->memory = backend.ipc()->create_memory(bytes);
    return block->memory != nullptr;
  });
  block->hold(block->memory->data, bytes);
  // Marked as escaped, the block is never written by a lease, and is freed by a collection rather
  // than by a destructor.
  block->mark_escaped();
  return make_allocation_ptr(std::move(block));
}

const Ipc::Mapping* as_shareable(const Allocation& allocation) noexcept {
  const auto* block = dynamic_cast<const ShareableBlock*>(&allocation);
  return block ? block->memory.get() : nullptr;
}

Guarded allocate_guarded(Backend& backend, int64_t bytes, bool read_only) {
  VirtualMemory& virtual_memory = *backend.virtual_memory();
  Guarded out;
  Pool::of(backend, Space::device).make_room(bytes, [&] {
    const int64_t page = virtual_memory.page_bytes();
    const int64_t size = round_up(bytes, page);
    const auto addresses =
        std::make_shared<AddressRange>(backend, page + ((size + page) * (read_only ? 2 : 1)));
    std::byte* writable = addresses->begin + page;
    std::byte* alias = read_only ? writable + size + page : nullptr;
    auto block = std::make_unique<MappedBlock>(addresses, alias);
    if (!virtual_memory.map(writable, alias, size)) return false;
    block->hold(writable, size);
    out = {make_allocation_ptr(std::move(block)), addresses};
    return true;
  });
  return out;
}

}  // namespace nock::detail
