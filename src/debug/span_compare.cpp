/// Compares two typed spans, wherever they lie, on the host.
#include "base/strings.hpp"
#include "compute/compare.hpp"
#include "types/element.hpp"

namespace nock::detail {

Comparison compare_elements(RawSpan actual, RawSpan expected, std::size_t width,
                            const std::string& format, const CompareOptions& options,
                            const StreamRef& stream, SourceLine where) {
  check_options(options);
  if (actual.count != expected.count || actual.count > size_limit / width) {
    throw InvalidArgument{
        str_cat("cannot compare ", actual.count, " elements with the expected ", expected.count), 0,
        where};
  }
  if (format.starts_with("w:") && (options.relative > 0 || options.absolute > 0)) {
    throw InvalidArgument{"these elements are no numbers, so they can have no tolerance", 0, where};
  }
  const bool is_bfloat = format == "bfloat16";
  const auto fetch = [&](RawSpan span, std::vector<std::byte>& copy) {
    auto bytes = static_cast<int64_t>(span.count * width);
    if (span.kind != Memory::pageable) {
      copy.resize(span.count * width);
      copy_elements({Memory::pageable, copy.data(), span.count}, span, width, stream, where);
      span.data = copy.data();
    }
    if (is_bfloat) {
      std::vector<std::byte> floats(bytes *= 2);
      for (int64_t i = 0; i < bytes / 4; ++i) {
        store(floats.data(), (2 * i) + 1,
              load<std::uint16_t>(static_cast<const std::byte*>(span.data), i));
      }
      copy = std::move(floats);
      span.data = copy.data();
    }
    return Array{.length = static_cast<int64_t>(span.count),
                 .buffers = {Buffer{}, {static_cast<const std::byte*>(span.data), bytes}}};
  };
  Field field;
  field.set_format(is_bfloat ? "f" : format);
  std::array<std::vector<std::byte>, 2> copies;
  Comparison out;
  compare_rows({field, fetch(actual, copies[0])}, {field, fetch(expected, copies[1])}, options,
               out);
  return out;
}

}  // namespace nock::detail
