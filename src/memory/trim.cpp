#include "memory/checked/checker.hpp"
#include "memory/pool.hpp"
#include "memory/quarantine.hpp"
#include "memory/staging_ring.hpp"
#include "nock/memory.hpp"

namespace nock {
namespace {

using detail::Backend;

void return_idle_memory(Backend& backend) {
  for (const auto space : detail::all_spaces) detail::Pool::of(backend, space).shrink_to(0);
  detail::trim_rings(backend);
  if (!backend.is_gone()) detail::RecordedEvent::trim(backend);
}

}  // namespace

void trim(Patience patience) {
  if (!detail::CollectionPermit{}) {
    throw InvalidArgument{"cannot trim while collections are being held back"};
  }
  // What one quarantine lets go can be an export, whose memory then enters another.
  // Checked mode holds it for one more pass.
  for (int pass = 0; pass < 3; ++pass) {
    for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
      if (pass > 0) detail::stop_watching_freed(*backend);
      backend->attached<detail::Quarantine>().drain(patience);
    }
  }
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    return_idle_memory(*backend);
  }
}

}  // namespace nock
