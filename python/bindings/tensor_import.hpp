/// Other runtimes' tensors as columns.
#pragma once

#include "arguments.hpp"

namespace nock::python {

/// An object with DLPack or the CUDA Array Interface, or a tuple of one and its mask.
bool is_tensor(nb::handle source);

/// The tensors of one call, which share a stream.
class TensorImport {
 public:
  explicit TensorImport(StreamRef stream) : stream_(std::move(stream)) {}

  Column to_column(nb::handle source, const Destination& destination, const Options& options);

 private:
  struct ImportedTensor {
    DLManagedTensorVersioned* tensor = nullptr;
    StreamRef producer;
  };

  ImportedTensor by_dlpack(nb::handle source);
  static ImportedTensor by_array_interface(nb::handle source, const nb::dict& interface);
  StreamRef stream_for(Device device);

  StreamRef stream_;
  /// Not nock's shared streams, which a producer's stall would hold up.
  std::optional<Stream> own_;
};

}  // namespace nock::python
