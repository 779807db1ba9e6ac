/// The registry of live exports. Consumers get an export's id instead of a pointer, so that a
/// second release finds nothing rather than freed memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace nock::detail {

/// Something that a consumer holds. The registry keeps it alive until the consumer releases it.
class Export {
 public:
  virtual ~Export() = default;
  [[nodiscard]] virtual std::string describe() const = 0;
};

using ExportId = std::uint64_t;

inline void* as_private_data(ExportId id) noexcept {
  return reinterpret_cast<void*>(id);  // NOLINT(performance-no-int-to-ptr)
}
inline ExportId export_id_in(const void* private_data) noexcept {
  return reinterpret_cast<ExportId>(private_data);
}

/// Returns an id that has never been used. Its top bit is clear, because a DLPack export's id is
/// the address of its struct with that bit set.
ExportId new_export_id() noexcept;
void open_export(ExportId id, std::shared_ptr<Export> held);
/// Returns the export, or null if it is not open.
std::shared_ptr<Export> find_export(ExportId id) noexcept;
/// Removes the export from the registry. Returns false if it was not open.
bool close_export(ExportId id) noexcept;
/// Counts, lists and reports a consumer's second release. `kind` must be a static string.
void note_double_release(const char* kind, ExportId id) noexcept;

}  // namespace nock::detail
