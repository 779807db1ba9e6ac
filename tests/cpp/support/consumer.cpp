#include "support/consumer.hpp"

#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

namespace nock::test {
namespace {

int fixed_width(const std::string& format) {
  static const std::map<std::string, int> widths{{"c", 1}, {"C", 1}, {"s", 2}, {"S", 2}, {"i", 4},
                                                 {"I", 4}, {"f", 4}, {"l", 8}, {"L", 8}, {"g", 8}};
  if (format.starts_with("w:")) return std::stoi(format.substr(2));
  return format.starts_with("d:") ? 16 : widths.at(format);
}

class NodeReader {
 public:
  NodeReader(const ArrowSchema& schema, const ArrowArray& array, const Fetch& fetch)
      : format_(schema.format), array_(array), fetch_(fetch), end_(array.offset + array.length) {
    for (int64_t i = 0; i < array.n_children; ++i) {
      children_.push_back(read_rows(*schema.children[i], *array.children[i], fetch));
    }
    if (schema.dictionary) dictionary_ = read_rows(*schema.dictionary, *array.dictionary, fetch);
  }

  Rows rows() {
    const bool has_validity = format_ != "n" && format_ != "+r" && !format_.starts_with("+u");
    Rows out;
    int64_t nulls = format_ == "n" ? array_.length : 0;
    for (int64_t at = array_.offset; at < end_; ++at) {
      const bool valid = !has_validity || !array_.buffers[0] || bit(0, at);
      nulls += valid ? 0 : 1;
      out.push_back(valid ? value(at) : "null");
    }
    if (array_.null_count >= 0 && array_.null_count != nulls)
      throw std::runtime_error{"wrong null count"};
    return out;
  }

 private:
  const std::byte* buffer(int64_t index, int64_t bytes) {
    const void* address = array_.buffers[index];
    if (!fetch_ || bytes == 0) return static_cast<const std::byte*>(address);
    auto& fetched = fetched_[index];
    if (!fetched) fetched = fetch_(address, bytes);
    return fetched;
  }
  bool bit(int64_t index, int64_t at) {
    return (std::to_integer<int>(buffer(index, (end_ + 7) / 8)[at / 8]) >> (at % 8) & 1) != 0;
  }
  int64_t integer(int64_t index, int64_t at, int width, int64_t count, bool is_signed = true) {
    int64_t value = 0;
    std::memcpy(&value, buffer(index, count * width) + (at * width), width);
    const int unused = 64 - (8 * width);
    return is_signed ? value << unused >> unused : value;
  }
  static std::string quoted(const std::byte* data, int64_t begin, int64_t end) {
    if (begin == end) return "''";
    return "'" +
           std::string{reinterpret_cast<const char*>(data) + begin,
                       reinterpret_cast<const char*>(data) + end} +
           "'";
  }
  [[nodiscard]] std::string elements(int64_t begin, int64_t end) const {
    std::string out = "[";
    for (int64_t i = begin; i < end; ++i) out += children_[0].at(i) + ",";
    return out + "]";
  }

  std::string view(int64_t at) {
    const auto word = [&](int64_t index) { return integer(1, (4 * at) + index, 4, 4 * end_); };
    const int64_t length = word(0);
    const std::byte* views = buffer(1, 16 * end_);
    if (length <= 12) return quoted(views, (16 * at) + 4, (16 * at) + 4 + length);
    int64_t size = 0;  // Read on the host, as Arrow C++ does.
    std::memcpy(&size, static_cast<const int64_t*>(array_.buffers[array_.n_buffers - 1]) + word(2),
                8);
    if (word(3) + length > size) throw std::runtime_error{"a view overruns its buffer"};
    const std::byte* data = buffer(2 + word(2), size);
    if (std::memcmp(data + word(3), views + (16 * at) + 4, 4) != 0)
      throw std::runtime_error{"wrong prefix"};
    return quoted(data, word(3), word(3) + length);
  }

  std::string alternative(int64_t at) {
    const std::string id = std::to_string(integer(0, at, 1, end_));
    std::istringstream ids{format_.substr(4)};
    std::size_t child = 0;
    for (std::string each; std::getline(ids, each, ',') && each != id;) ++child;
    return id + "=" + children_.at(child).at(format_[2] == 'd' ? integer(1, at, 4, end_) : at);
  }

  std::string nested(int64_t at, int width) {
    if (format_.starts_with("+u")) return alternative(at);
    if (format_.starts_with("+w:")) {
      const int64_t size = std::stoi(format_.substr(3));
      return elements(at * size, (at + 1) * size);
    }
    if (format_.starts_with("+v")) {
      const int64_t begin = integer(1, at, width, end_);
      if (begin < 0 || begin > std::ssize(children_[0]))
        throw std::runtime_error{"a list view is out of range"};
      return elements(begin, begin + integer(2, at, width, end_));
    }
    if (format_ == "+r") {
      const auto run = std::ranges::partition_point(
          children_[0], [&](auto& end) { return std::stoll(end) <= at; });
      return children_[1].at(run - children_[0].begin());
    }
    if (format_ != "+s")
      return elements(integer(1, at, width, end_ + 1), integer(1, at + 1, width, end_ + 1));
    std::string out = "{";
    for (const Rows& child : children_) out += child.at(at) + ",";
    return out + "}";
  }

  std::string value(int64_t at) {
    const int width = std::string_view{"UZL"}.find(format_.back()) == std::string::npos ? 4 : 8;
    if (format_ == "n") return "null";
    if (format_ == "b") return bit(1, at) ? "true" : "false";
    if (format_[0] == '+') return nested(at, width);
    if (format_[0] == 'v') return view(at);
    if (format_.size() == 1 && std::string_view{"uUzZ"}.find(format_[0]) != std::string::npos) {
      const auto offset = [&](int64_t row) { return integer(1, row, width, end_ + 1); };
      return quoted(buffer(2, offset(end_)), offset(at), offset(at + 1));
    }
    const int size = fixed_width(format_);
    if (format_.size() > 1) return quoted(buffer(1, end_ * size), at * size, (at + 1) * size);
    const int64_t number = integer(1, at, size, end_, format_[0] >= 'a');
    return dictionary_ ? dictionary_->at(number) : std::to_string(number);
  }

  std::string format_;
  const ArrowArray& array_;
  const Fetch& fetch_;
  int64_t end_;
  std::vector<Rows> children_;
  std::optional<Rows> dictionary_;
  std::map<int64_t, const std::byte*> fetched_;
};

}  // namespace

Rows read_rows(const ArrowSchema& schema, const ArrowArray& array, const Fetch& fetch) {
  return NodeReader{schema, array, fetch}.rows();
}

Rows read_rows(const HostArray& array) {
  const Exported exported{array};
  return read_rows(exported.schema, exported.array.array);
}

}  // namespace nock::test
