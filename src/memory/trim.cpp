/// Implements `trim`, which drains every quarantine and gives idle memory back to the backends.
#include "memory/checked/checker.hpp"
#include "memory/manager.hpp"
#include "nock/memory.hpp"

namespace nock {

using detail::Backend;

void trim(Patience patience) {
  if (!detail::CollectionPermit{}) {
    throw InvalidArgument{"cannot trim while collections are being held back"};
  }
  // One quarantine can release an export, whose memory then enters another quarantine. Checked mode
  // holds that memory for one more pass.
  for (int pass = 0; pass < 3; ++pass) {
    for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
      if (pass > 0) detail::stop_watching_freed(*backend);
      detail::MemoryManager::of(*backend).quarantine.drain(patience);
    }
  }
  for (Backend* backend = Backend::first(); backend; backend = backend->next()) {
    detail::MemoryManager::of(*backend).release_idle();
  }
}

}  // namespace nock
