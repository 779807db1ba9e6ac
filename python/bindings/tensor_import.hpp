/// This header imports tensors as columns, through DLPack or the CUDA Array Interface.
#pragma once

#include "arguments.hpp"

namespace nock::python {

/// Returns whether `source` has DLPack or the CUDA Array Interface, or is a (tensor, mask) tuple.
bool is_tensor(nb::handle source);

/// Imports the tensors of one call, all on the same stream.
class TensorImport {
 public:
  explicit TensorImport(StreamRef stream) : stream_(std::move(stream)) {}

  Column to_column(nb::handle source, const Destination& destination, const Options& options);
  /// Imports a tensor where it lies, as one part of a result that `whole` is for.
  Column to_part(nb::handle source, const Options& whole);

 private:
  struct ImportedTensor {
    DLManagedTensorVersioned* tensor = nullptr;
    StreamRef producer;
  };

  ImportedTensor by_dlpack(nb::handle source);
  static ImportedTensor by_array_interface(nb::handle source, const nb::dict& interface);
  StreamRef stream_for(Device device);

  StreamRef stream_;
  /// This stream is private, since a stalled producer would hold up nock's common streams.
  std::optional<Stream> own_;
};

}  // namespace nock::python
