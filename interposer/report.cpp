#include "report.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/strings.hpp"
#include "sites.hpp"

namespace nock::run {
namespace {

using detail::str_cat;

constexpr std::size_t first_finding_count = 8;
constexpr std::size_t count_total = 1024;

std::string json(std::string_view text) {
  std::string quoted = "\"";
  for (const char each : detail::printable(text, 4096)) {
    if (each == '"' || each == '\\') quoted += '\\';
    quoted += each;
  }
  return quoted + '"';
}

template <class Items, class Format>
std::string json_list(const Items& items, const Format& format) {
  std::string list;
  for (const auto& item : items) list += str_cat(list.empty() ? "" : ",", format(item));
  return str_cat("[", list, "]");
}

/// Returns a line, or the frames below this library's as pairs of a path and an offset, or null.
std::string json(const detail::CallSite& site) {
  if (!site.is_known()) return "null";
  if (!site.line().empty()) return json(site.line());
  const std::string own = locate_code(site.frames().front()).path;
  std::vector<CodeAddress> frames;
  for (const void* frame : site.frames()) {
    // One byte back from a return address is within the call.
    CodeAddress found = locate_code(frame ? static_cast<const char*>(frame) - 1 : nullptr);
    if (!found.path.empty() && found.path != own) frames.push_back(std::move(found));
  }
  return json_list(frames, [](const CodeAddress& frame) {
    std::error_code is_gone;
    const std::string path = std::filesystem::canonical(frame.path, is_gone);
    return str_cat("[", json(is_gone ? frame.path : path), ",", frame.offset, "]");
  });
}

std::string sites_of(const Subject& subject) {
  return str_cat(R"("allocated_at":)", json(subject.buffer->allocated_at), R"(,"freed_at":)",
                 subject.is_freed ? json(subject.buffer->freed_at) : "null");
}

std::string json(const Subject& subject) {
  const detail::CheckedBuffer& buffer = *subject.buffer;
  return str_cat(R"({"bytes":)", buffer.request.bytes, R"(,"device":)",
                 json(buffer.backend->device().name()), ",", sites_of(subject), "}");
}

std::string json(const Suspect& suspect) {
  return str_cat(R"({"kernel":)", json(suspect.kernel), R"(,"buffers":)",
                 json_list(suspect.buffers, [](const Subject& it) { return json(it); }), "}");
}

class Files {
 public:
  Files() : path_(str_cat(report_folder(), "/process.", getpid(), ".XXXXXX")) {
    // A process may outlive `nock run` and its folder. It then counts for nobody.
    const int file = mkostemp(path_.data(), O_CLOEXEC);
    if (file < 0) return;
    if (ftruncate(file, sizeof(unread_)) == 0) {
      void* mapped = mmap(nullptr, sizeof(unread_), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
      if (mapped != MAP_FAILED) counts_ = static_cast<std::int64_t*>(mapped);
    }
    close(file);
    append("");
  }

  void add(std::size_t index, std::int64_t amount) const noexcept {
    std::atomic_ref{counts_[index]} += amount;
  }

  void write(const Finding& finding) {
    const std::string place = json(finding.place);
    const std::string key =
        str_cat(finding.what, place, finding.subject ? sites_of(*finding.subject) : "");
    const detail::Lock lock{mutex_};
    if (const auto known = indices_.find(key); known != indices_.end())
      return add(known->second, 1);
    const std::size_t index = first_finding_count + indices_.size();
    if (index == count_total) return add(static_cast<std::size_t>(Count::not_listed), 1);
    add(indices_[key] = index, 1);
    constexpr std::array kinds{"fault", "failed_launch", "device_fault", "abort", "warning"};
    append(str_cat(R"({"index":)", index, R"(,"kind":)",
                   json(kinds[static_cast<std::size_t>(finding.kind)]), R"(,"what":)",
                   json(finding.what), R"(,"detail":)", json(finding.detail), R"(,"place":)", place,
                   R"(,"buffer":)", finding.subject ? json(*finding.subject) : "null",
                   R"(,"suspects":)",
                   json_list(finding.suspects, [](const Suspect& it) { return json(it); }), "}\n"));
  }

 private:
  /// The file is opened each time, since a program may close descriptors that it does not know.
  void append(const std::string& text) const {
    std::ofstream{path_ + ".findings", std::ios::app} << text << std::flush;
  }

  std::string path_;
  std::array<std::int64_t, count_total> unread_{};
  std::int64_t* counts_ = unread_.data();
  std::mutex mutex_;
  std::map<std::string, std::size_t> indices_;
};

}  // namespace

const std::string& report_folder() {
  static const auto& folder = *new std::string{detail::setting("NOCK_RUN_FOLDER")};
  return folder;
}

void count(Count which, std::int64_t amount) {
  detail::immortal<Files>().add(static_cast<std::size_t>(which), amount);
}

void report(const Finding& finding) { detail::immortal<Files>().write(finding); }

void warn(std::string what, std::string detail) {
  report({std::move(what), std::move(detail), Finding::Kind::warning});
}

}  // namespace nock::run
