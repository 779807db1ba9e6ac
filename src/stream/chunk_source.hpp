/// The interface behind every `Reader`, and its conversion to and from Arrow's C streams.
#pragma once

#include <exception>
#include <optional>

#include "cdata/import.hpp"
#include "nock/options.hpp"
#include "nock/receipt.hpp"

namespace nock::detail {

/// A sequence of chunks of one type, on one type of device.
class ChunkSource {
 public:
  virtual ~ChunkSource() = default;

  /// Returns the next chunk, or no value at the end. Later calls repeat the end, or the first
  /// error.
  std::optional<ArrayResult> next();
  /// Blocks until there is a chunk, the end or an error. What this throws loses no chunk, so `next`
  /// does not repeat it.
  virtual void await_next() {}

  [[nodiscard]] const FieldPtr& field() const noexcept { return field_; }
  [[nodiscard]] ArrowDeviceType device_type() const noexcept { return device_type_; }

 protected:
  ChunkSource(FieldPtr field, ArrowDeviceType device_type)
      : field_(std::move(field)), device_type_(device_type) {}

  virtual std::optional<ArrayResult> produce() = 0;
  /// Throws unless the chunk is on the sequence's type of device.
  [[nodiscard]] ArrayResult checked(ArrayResult chunk) const;

 private:
  FieldPtr field_;
  ArrowDeviceType device_type_;
  bool ended_ = false;
  std::exception_ptr error_;
};

using ChunkSourcePtr = std::unique_ptr<ChunkSource>;

/// Returns a source that yields `chunks`, of which there must be at least one.
ChunkSourcePtr source_of(std::vector<ArrayResult> chunks);

ChunkSourcePtr import_stream(Owned<ArrowDeviceArrayStream> stream, Root root);
ChunkSourcePtr import_stream(Owned<ArrowArrayStream> stream, Root root);

void export_stream(ChunkSourcePtr source, const ExportOptions& options,
                   ArrowDeviceArrayStream* out);
void export_stream(ChunkSourcePtr source, ArrowArrayStream* out);

/// An exception as the C interfaces carry it.
struct ErrnoAndText {
  int code = 0;
  std::string text;

  /// Describes the exception that is being handled.
  static ErrnoAndText current() noexcept;
};

/// Throws `ProducerError`, with a foreign stream's own code and message.
[[noreturn]] void throw_producer_error(int code, const char* message);

}  // namespace nock::detail
