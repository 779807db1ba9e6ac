/// These tests share within one process. The Python tests start other processes.
#include "cdata/import.hpp"
#include "cdata/wrap.hpp"
#include "compute/validate.hpp"
#include "device/access.hpp"
#include "ipc/metadata.hpp"
#include "nock/nock.h"
#include "support/fixture.hpp"
#include "support/random_array.hpp"

namespace nock::test {
namespace {

class IpcBatch : public OnDevice {
 protected:
  Batch pooled() { return batch_of({counting(8).named("a"), counting(8).named("b")}).to(device); }
};

TEST_P(IpcBatch, APooledBatchIsCopiedOnceToAnAllocationOfItsOwn) {
  const Share first{pooled()};
  EXPECT_EQ(first.batch().receipt().reason, Reason::pooled);
  EXPECT_EQ(first.batch().receipt().bytes_to_host, 0);
  EXPECT_TRUE(Share(first.batch(), {}, {}, Copy::never).batch().receipt().zero_copy);
  for (const Batch& part : {pooled(), first.batch().slice(1, 2), first.batch().select({"a"})}) {
    EXPECT_THAT([&] { Share(part, {}, {}, Copy::never); }, throws<CopyRequired>("pooled"));
  }
  EXPECT_EQ(Share(batch_of({counting(1)}), device).batch().receipt().route, Route::upload);
  EXPECT_THAT([] { Share{batch_of({counting(1)})}; }, throws<Unsupported>("cpu cannot be shared"));
}

TEST_P(IpcBatch, TheAllocationHoldsNothingElse) {
  const Share share{pooled()};
  Exported exported;
  share.batch().export_to(nullptr, &exported.array);
  const Stream stream{device};
  runtime->queue_wait(stream, exported.array.sync_event);
  const auto all = runtime->queue_read(stream, exported.array.array.children[0]->buffers[1],
                                       share.batch().receipt().bytes_on_device);
  stream.synchronize();
  EXPECT_EQ(all.size() % 4096, 0);
  EXPECT_TRUE(
      std::ranges::all_of(all.subspan(128), [](std::byte each) { return each == std::byte{}; }));
}

TEST_P(IpcBatch, ALeaseLeavesWhatImportersSeeAlone) {
  Batch batch = Share{pooled()}.batch();
  EXPECT_THAT([&] { return batch.lease({}, Copy::never); }, throws<CopyRequired>("foreign"));
}

TEST_P(IpcBatch, ADescriptorLastsAsLongAsItsShareOrUntilItIsOpened) {
  for (const bool is_kept : {false, true}) {
    std::optional<Share> share{std::in_place, pooled()};
    const Bytes descriptor{share->descriptor().begin(), share->descriptor().end()};
    is_kept ? share->keep_until_opened() : static_cast<void>(open_shared(descriptor));
    share.reset();
    trim();
    if (is_kept) {
      EXPECT_EQ(consume(open_shared(descriptor)), consume(pooled()));
    }
    trim();
    EXPECT_THAT([&] { open_shared(descriptor); }, throws<ProducerError>("stale"));
  }
}

TEST_P(IpcBatch, ItWorksFromC) {
  Exported exported{record_batch({counting(5)})};
  nock_data* batch = nullptr;
  nock_data* opened = nullptr;
  nock_share* share = nullptr;
  const nock_options options{sizeof options, GetParam().c_str(), nullptr, nullptr, 0, 0};
  ASSERT_EQ(nock_import(&exported.schema, &exported.array, nullptr, &batch), NOCK_OK);
  EXPECT_EQ(nock_share_create(batch, nullptr, nullptr, &share), NOCK_UNSUPPORTED);
  ASSERT_EQ(nock_share_create(batch, &options, nullptr, &share), NOCK_OK);
  const void* bytes = nullptr;
  std::size_t size = 0;
  ASSERT_EQ(nock_share_descriptor(share, &bytes, &size), NOCK_OK);
  EXPECT_EQ(nock_open_shared(bytes, size - 1, -1, &opened), NOCK_INVALID_ARGUMENT);
  ASSERT_EQ(nock_open_shared(bytes, size, -1, &opened), NOCK_OK);
  ASSERT_EQ(nock_export(opened, &exported.schema, &exported.array, nullptr), NOCK_OK);
  EXPECT_EQ(consume(exported), read_rows(record_batch({counting(5)})));
  nock_share_release(share);
  for (nock_data* each : {batch, opened}) nock_release(each);
}

NOCK_TEST_ON(IpcBatch, ipc);

using IpcOutline = LeakChecked;

TEST_F(IpcOutline, DamageIsRefusedOrHarmless) {
  using namespace detail;
  const Device sim = Device::named("sim");
  int refusals = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomArrays random{seed};
    const Share share{batch_of({random.array(random.type(), 9)}), sim};
    share.batch().synchronize();
    const DeviceArray& stored = *Access::impl(share.batch());
    std::span<const std::byte> memory;
    for_each_buffer(stored.array, [&](const detail::Buffer& buffer) {
      const PointerAttributes found = stored.location.backend->locate(buffer.data);
      memory = {found.begin, found.end};
    });
    const Bytes whole = write_metadata(stored, memory.data());
    for (int round = 0; round < 30; ++round) {
      Bytes bytes = whole;
      if (round > 0)
        bytes[random.between(0, std::ssize(bytes) - 1)] =
            static_cast<std::byte>(random.between(0, 255));
      if (round == 1) bytes.resize(random.between(0, std::ssize(bytes) - 1));
      try {
        const IpcMetadata metadata{bytes, memory};
        validate_contents(*import_array(metadata.field(),
                                        as_arrow(metadata.buffers(), sim, {}).array, Root::batch),
                          {});
      } catch (const InvalidArray& error) {
        ASSERT_GT(round, 0) << error.what();
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, 1000);
}

}  // namespace
}  // namespace nock::test
