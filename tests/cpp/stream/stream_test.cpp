#include "support/fixture.hpp"
#include "support/host_stream.hpp"

namespace nock::test {
namespace {

class StreamBatches : public OnDevice {
 protected:
  ArrowDeviceArrayStream on_device(HostStream& source) {
    ArrowArrayStream plain = source.open();
    ArrowDeviceArrayStream out{};
    Reader<Batch>::import(&plain, device).export_to(&out);
    return out;
  }
};

TEST_P(StreamBatches, AHostStreamBecomesADeviceStreamWhoseChunksOutliveIt) {
  HostStream source;
  ArrowDeviceArrayStream stream = on_device(source);
  EXPECT_EQ(stream.device_type, device.type());
  EXPECT_EQ(source.calls, 0);
  std::array<Exported, 4> chunks;
  for (Exported& chunk : chunks) {
    ASSERT_EQ(stream.get_schema(&stream, &chunk.schema), 0);
    ASSERT_EQ(stream.get_next(&stream, &chunk.array), 0);
  }
  EXPECT_EQ(chunks[3].array.array.release, nullptr);
  EXPECT_EQ(stream.get_next(&stream, &chunks[3].array), 0);
  EXPECT_EQ(source.calls, 4);
  stream.release(&stream);
  EXPECT_EQ(source.releases, 1);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(consume(chunks.at(i)), read_rows(HostStream::chunk(i)));
}

TEST_P(StreamBatches, ADeviceStreamBecomesAHostStreamOnlyByACopy) {
  HostStream source;
  ArrowDeviceArrayStream stream = on_device(source);
  auto reader = Reader<Batch>::import(&stream);
  ArrowArrayStream plain{};
  EXPECT_THROW(std::move(reader).export_to(&plain), CopyRequired);
  EXPECT_TRUE(reader.next().value().receipt().zero_copy);  // NOLINT(bugprone-use-after-move)

  std::move(reader).export_to(&stream);
  Reader<Batch>::import(&stream, Device::cpu()).export_to(&plain);
  Exported chunk;
  ASSERT_EQ(plain.get_schema(&plain, &chunk.schema), 0);
  ASSERT_EQ(plain.get_next(&plain, &chunk.array.array), 0);
  EXPECT_EQ(read_rows(chunk.schema, chunk.array.array), read_rows(HostStream::chunk(1)));
  plain.release(&plain);
  EXPECT_EQ(source.releases, 1);
}

TEST_P(StreamBatches, AnErrorKeepsItsCodeAndTextAndIsLatched) {
  HostStream source{.chunks = 1, .error = ENOSPC};
  ArrowDeviceArrayStream stream = on_device(source);
  auto reader = Reader<Batch>::import(&stream);
  EXPECT_TRUE(reader.next().has_value());
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT([&] { reader.next(); },
                testing::AllOf(throws<ProducerError>("the disk is full"),
                               testing::Throws<ProducerError>(
                                   testing::Property(&Error::vendor_code, ENOSPC))));
  }
  EXPECT_EQ(source.calls, 2);
}

TEST_P(StreamBatches, AChunkThatFindsNoMemoryIsThereForARetry) {
  skip_when_checked();
  HostStream source;
  ArrowArrayStream plain = source.open();
  auto reader = Reader<Batch>::import(&plain, device);
  set_pool_limits(device, {.cap = 1});
  EXPECT_THROW(reader.next(), OutOfMemory);
  set_pool_limits(device, {});
  EXPECT_EQ(consume(reader.next().value()), read_rows(HostStream::chunk(0)));
}

TEST_P(StreamBatches, AProducerNeedNotGiveAMessage) {
  HostStream source{.chunks = 0, .error = EIO, .message = nullptr};
  ArrowArrayStream plain = source.open();
  EXPECT_THAT([&] { Reader<Batch>::import(&plain).next(); },
              throws<ProducerError>("it gave no message"));
}

TEST_P(StreamBatches, AChunkOnAnotherTypeOfDeviceIsRefused) {
  HostStream source;
  ArrowDeviceArrayStream stream = on_device(source);
  stream.device_type = ARROW_DEVICE_CPU;
  EXPECT_THAT([&] { Reader<Batch>::import(&stream).next(); },
              throws<InvalidArray>("cannot have a chunk of device type"));
  EXPECT_EQ(source.releases, 1);
}

TEST_P(StreamBatches, AChunkWithoutBuffersMayBeLabelledAsTheCpus) {
  ArrowDeviceArrayStream stream{};
  Reader<Batch>::of({batch_of({counting(2)}).to(device), batch_of({counting(0)})})
      .export_to(&stream);
  const Batch joined = Batch::join(Reader<Batch>::import(&stream).read_all());
  EXPECT_EQ(std::tuple(joined.device(), joined.num_rows()), std::tuple(device, 2));
}

NOCK_TEST_ON(StreamBatches, late_work);

}  // namespace
}  // namespace nock::test
