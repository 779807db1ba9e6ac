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

  /// No value at the end. The end and the first error are repeated to later calls.
  std::optional<ArrayResult> next();
  /// Blocks until there is a chunk or an outcome. An error here loses nothing, so it is not kept.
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

/// At least one chunk.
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

  /// Of the exception being handled.
  static ErrnoAndText current() noexcept;
};

/// Throws `ProducerError`, with a foreign stream's own code and words.
[[noreturn]] void throw_producer_error(int code, const char* message);

}  // namespace nock::detail
