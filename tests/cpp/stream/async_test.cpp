#include <future>
#include <mutex>
#include <thread>

#include "support/fixture.hpp"
#include "support/host_stream.hpp"

namespace nock::test {
namespace {

using Handler = ArrowAsyncDeviceStreamHandler;

/// This consumer notes each call as a letter: Schema, Task, '.' for the end, Error
/// and Release.
class Recorder {
 public:
  explicit Recorder(int64_t first_request) : first_request_(first_request) {}
  ~Recorder() {
    for (ArrowAsyncTask& task : tasks) EXPECT_EQ(task.extract_data(&task, nullptr), 0);
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  std::string calls() {
    const std::lock_guard lock{mutex_};
    return calls_;
  }
  /// Returns whether the calls come to be these, and stay so.
  bool settles_at(const std::string& expected) {
    for (int turn = 0; turn < 5000 && calls() != expected; ++turn) std::this_thread::sleep_for(1ms);
    std::this_thread::sleep_for(20ms);
    return calls() == expected;
  }

  Handler handler{on_schema, on_next_task, on_error, release, nullptr, this};
  std::vector<ArrowAsyncTask> tasks;
  Exported first;
  int refusal = 0;
  int code = 0;
  std::string message;

 private:
  static Recorder& note(Handler* handler, char call) {
    auto& self = *static_cast<Recorder*>(handler->private_data);
    const std::lock_guard lock{self.mutex_};
    self.calls_ += call;
    return self;
  }
  static int on_schema(Handler* handler, ArrowSchema* schema) {
    Recorder& self = note(handler, 'S');
    self.first.schema = std::exchange(*schema, {});
    handler->producer->request(handler->producer, self.first_request_);
    return 0;
  }
  static int on_next_task(Handler* handler, ArrowAsyncTask* task, const char* /*metadata*/) {
    Recorder& self = note(handler, task ? 'T' : '.');
    if (task && self.refusal == 0) self.tasks.push_back(*task);
    return self.refusal;
  }
  static void on_error(Handler* handler, int code, const char* message, const char* /*metadata*/) {
    Recorder& self = note(handler, 'E');
    self.code = code;
    self.message = message;
  }
  static void release(Handler* handler) { note(handler, 'R'); }

  int64_t first_request_;
  std::mutex mutex_;
  std::string calls_;
};

class StreamAsync : public OnDevice {
 protected:
  std::future<void> serve(HostStream& source, Handler* handler) {
    return std::async(std::launch::async, [=, this, &source] {
      ArrowArrayStream plain = source.open();
      Reader<Batch>::import(&plain, device).serve(handler);
    });
  }
};

TEST_P(StreamAsync, TasksNeverExceedCreditAndTheEndNeedsNone) {
  HostStream source;
  Recorder consumer{2};
  const auto served = serve(source, &consumer.handler);
  ASSERT_TRUE(consumer.settles_at("STT"));
  EXPECT_EQ(consumer.handler.producer->device_type, device.type());
  consumer.handler.producer->request(consumer.handler.producer, 1);
  served.wait();
  EXPECT_EQ(consumer.calls(), "STTT.R");

  ArrowAsyncTask task = consumer.tasks.back();
  consumer.tasks.pop_back();
  ASSERT_EQ(task.extract_data(&task, &consumer.first.array), 0);
  EXPECT_EQ(consume(consumer.first), read_rows(HostStream::chunk(2)));
  EXPECT_EQ(task.extract_data(&task, nullptr), EINVAL);
  EXPECT_THAT(take_reported_errors(), testing::ElementsAre(testing::HasSubstr("task")));
}

TEST_P(StreamAsync, CancellingEndsInReleaseWithoutAnError) {
  HostStream source{.chunks = 1000};
  Recorder consumer{1};
  const auto served = serve(source, &consumer.handler);
  ASSERT_TRUE(consumer.settles_at("ST"));
  consumer.handler.producer->cancel(consumer.handler.producer);
  served.wait();
  EXPECT_EQ(consumer.calls(), "STR");
  EXPECT_EQ(std::tuple(source.made.load(), source.chunk_releases.load(), source.releases.load()),
            std::tuple(2, 2, 1));
}

TEST_P(StreamAsync, ErrorsAndRefusalsFollowTheProtocol) {
  HostStream failing{.chunks = 1, .error = ENOSPC};
  Recorder patient{INT64_MAX};
  serve(failing, &patient.handler).wait();
  EXPECT_EQ(std::tuple(patient.calls(), patient.code), std::tuple("STER", ENOSPC));
  EXPECT_THAT(patient.message, testing::HasSubstr("the disk is full"));

  HostStream source;
  Recorder asks_for_none{0};
  serve(source, &asks_for_none.handler).wait();
  EXPECT_EQ(std::tuple(asks_for_none.calls(), asks_for_none.code), std::tuple("SER", EINVAL));

  Recorder refuses{5};
  refuses.refusal = EPERM;
  serve(source, &refuses.handler).wait();
  EXPECT_EQ(refuses.calls(), "STR");
}

TEST_P(StreamAsync, AReceiverReadsEveryBatchAndThenTheError) {
  HostStream source{.chunks = 20, .error = ENOSPC};
  Receiver receiver{3};
  const auto served = serve(source, receiver.handler());
  auto reader = receiver.reader();
  for (int i = 0; i < 20; ++i) {
    EXPECT_LE(source.made, i + 3 + 1);
    EXPECT_EQ(consume(reader.next().value()), read_rows(HostStream::chunk(i)));
  }
  EXPECT_THAT([&] { reader.next(); },
              testing::Throws<ProducerError>(testing::Property(&Error::vendor_code, ENOSPC)));
  served.wait();
}

TEST_P(StreamAsync, DroppingTheReaderFreesEverythingInFlight) {
  for (const bool reads : {true, false}) {
    HostStream source{.chunks = 1000};
    std::optional<Receiver> receiver{4};
    const auto served = serve(source, receiver->handler());
    if (reads) receiver->reader().next();
    receiver.reset();
    served.wait();
    trim();
    EXPECT_LE(source.made, 6);
    EXPECT_EQ(stats().live_bytes, 0);
    EXPECT_EQ(stats().live_exports, 0);
  }
}

NOCK_TEST_ON(StreamAsync, late_work);

/// A test drives this producer step by step. It takes the same liberties as Arrow C++.
class StreamAsyncPeer : public LeakChecked {
 protected:
  void start() {
    handler->producer = &producer_;
    Exported exported{HostStream::chunk(0)};
    ASSERT_EQ(handler->on_schema(handler, &exported.schema), 0);
  }
  int send(int status = 0) {
    status_ = status;
    ArrowAsyncTask task{[](ArrowAsyncTask* self, ArrowDeviceArray* out) {
                          auto& test = *static_cast<StreamAsyncPeer*>(self->private_data);
                          if (test.status_ != 0) return test.status_;
                          Exported exported{HostStream::chunk(0), &test.releases};
                          *out = std::exchange(exported.array, {});
                          return 0;
                        },
                        this};
    return handler->on_next_task(handler, &task, nullptr);
  }
  void TearDown() override {
    receiver.reset();
    LeakChecked::TearDown();
  }

  std::atomic<int> releases = 0;
  int64_t credit = 0;
  int cancels = 0;
  std::optional<Receiver> receiver{2};
  Handler* handler = receiver->handler();

 private:
  static StreamAsyncPeer& of(ArrowAsyncProducer* self) {
    return *static_cast<StreamAsyncPeer*>(self->private_data);
  }

  int status_ = 0;
  ArrowAsyncProducer producer_{ARROW_DEVICE_CPU,
                               [](ArrowAsyncProducer* self, int64_t n) { of(self).credit += n; },
                               [](ArrowAsyncProducer* self) { ++of(self).cancels; }, nullptr, this};
};

TEST_F(StreamAsyncPeer, ATimeoutLosesNothingAndAReleasedProducerIsNotCalled) {
  EXPECT_THROW(std::ignore = receiver->reader(1ms), Timeout);
  start();
  auto reader = receiver->reader(1ms);
  EXPECT_THROW(reader.next(), Timeout);
  EXPECT_EQ(send(), 0);
  EXPECT_EQ(handler->on_next_task(handler, nullptr, nullptr), 0);
  handler->on_error(handler, EIO, "after the end", nullptr);
  handler->release(handler);
  EXPECT_EQ(reader.next().value().num_rows(), HostStream::rows);
  EXPECT_FALSE(reader.next().has_value());
  EXPECT_EQ(std::tuple(credit, cancels), std::tuple(2, 0));
}

TEST_F(StreamAsyncPeer, TasksAndErrorsAfterACancelAreTolerated) {
  start();
  EXPECT_EQ(send(), 0);
  receiver.reset();
  EXPECT_EQ(std::tuple(cancels, releases.load()), std::tuple(1, 1));
  EXPECT_EQ(send(), 0);
  EXPECT_EQ(releases, 2);
  handler->on_error(handler, ECANCELED, "cancelled", nullptr);
  handler->release(handler);
}

TEST_F(StreamAsyncPeer, AFailedExtractionIsExplainedByTheProducer) {
  start();
  EXPECT_EQ(send(ENOMEM), 0);
  handler->on_error(handler, ENOMEM, "no room for the batch", nullptr);
  handler->release(handler);
  EXPECT_THAT([&] { receiver->reader().next(); }, throws<ProducerError>("no room for the batch"));
}

TEST_F(StreamAsyncPeer, AStreamThatIsCutShortIsNoEnd) {
  start();
  handler->release(handler);
  EXPECT_THAT([&] { receiver->reader().next(); }, throws<ProducerError>("before its end"));
}

}  // namespace
}  // namespace nock::test
