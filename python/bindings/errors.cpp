/// This file translates nock's C++ exceptions to the classes in `nock._errors`.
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
    case ErrorCode::leased: return "Leased";
    case ErrorCode::memory_fault: return "MemoryFault";
  }
  return "Error";
}

nb::object exception_for(const Error& error, const char* class_name, const std::string& message) {
  nb::object raised = nb::module_::import_("nock._errors").attr(class_name)(to_python_str(message));
  raised.attr("vendor_code") = error.vendor_code();
  raised.attr("retryable") = error.retryable();
  if (const auto* refusal = dynamic_cast<const CopyRequired*>(&error))
    raised.attr("reason") = name(refusal->reason());
  return raised;
}

}  // namespace

void set_error(const Error& error, const char* class_name) {
  const nb::object raised = exception_for(error, class_name, error.what());
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

void set_reworded_error(const Error& error, const std::string& message) {
  const nb::object raised = exception_for(error, class_for(error.code()), message);
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

void set_unretryable_error(const Error& error, const char* why) {
  const nb::object raised =
      exception_for(error, class_for(error.code()), std::string{error.what()} + why);
  raised.attr("retryable") = false;
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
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
