#include "bindings.hpp"

namespace nock::python {
namespace {

const char* class_for(ErrorCode code) noexcept {
  switch (code) {
    case ErrorCode::invalid_argument: return "InvalidArgument";
    case ErrorCode::invalid_array: return "InvalidArray";
    case ErrorCode::copy_required: return "CopyRequired";
    case ErrorCode::unsupported: return "Unsupported";
    case ErrorCode::out_of_memory: return "OutOfMemory";
    case ErrorCode::timeout: return "Timeout";
    case ErrorCode::device_unavailable: return "DeviceUnavailable";
    case ErrorCode::device_lost: return "DeviceLost";
    case ErrorCode::device_error: return "DeviceError";
    case ErrorCode::producer_error: return "ProducerError";
  }
  return "Error";
}

}  // namespace

void set_error(const Error& error, const char* class_name) {
  const nb::object type = nb::module_::import_("nock._errors").attr(class_name);
  const nb::object raised = type(as_text(error.what()));
  raised.attr("vendor_code") = error.vendor_code();
  PyErr_SetObject(type.ptr(), raised.ptr());
}

void bind_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_error(error, class_for(error.code()));
    }
  });
}

}  // namespace nock::python
