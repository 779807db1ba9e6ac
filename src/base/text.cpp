#include "base/text.hpp"

#include <array>
#include <cstdio>

namespace nock::detail {
namespace {

template <class... Values>
std::string printed(const char* format, Values... values) {
  std::array<char, 48> out{};
  const int length = std::snprintf(out.data(), out.size(), format, values...);
  return length < 0 ? "?" : out.data();
}

}  // namespace

std::string size_text(std::int64_t bytes) {
  auto scaled = static_cast<double>(bytes);
  const char* unit = nullptr;
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (scaled < 1024) break;
    scaled /= 1024;
    unit = larger;
  }
  return text(bytes, " bytes", unit ? printed(" (%.1f %s)", scaled, unit) : "");
}

std::string address_text(const void* address) { return printed("%p", address); }

std::string quote(std::string_view foreign) {
  constexpr std::size_t longest = 80;
  std::string out = "'";
  for (const char letter : foreign.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(letter);
    out += byte < 0x20 || byte == 0x7f ? printed("\\x%02x", unsigned{byte}) : std::string{letter};
  }
  return out + (foreign.size() > longest ? "...'" : "'");
}

}  // namespace nock::detail
