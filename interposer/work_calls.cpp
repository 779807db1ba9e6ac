/// Handles launches, waits, graph captures and the ends of contexts.
#include <algorithm>

#include "handlers.hpp"
#include "session.hpp"

namespace nock::run {

void note_launch(Call& call) {
  CUcontext context = Session::current_context();
  if (!context) return;
  const LaunchArguments launch = LaunchArguments::of(call);
  const Session::Locked session;
  // The last check needs a heap, even for a context that allocates nothing.
  if (!session->current_heap()) return;
  std::vector<BufferPtr> given;
  for (const auto [address, is_in_large_struct] : session->launches.candidates(launch)) {
    const BufferPtr buffer = session->near(address);
    if (!buffer || address - reinterpret_cast<Word>(buffer->data) >= Word(buffer->request.bytes))
      continue;
    if (buffer->is_freed() && is_in_large_struct) continue;
    // A kernel may be given an address that it never uses, so only a fault proves a use after free.
    if (Heap* heap = buffer->is_freed() ? session->heap_of(*buffer) : nullptr) heap->unmap(buffer);
    if (std::ranges::find(given, buffer) == given.end()) given.push_back(buffer);
  }
  session->launches.add(context, launch, given);
  count(Count::launches);
}

void note_wait(Call& call) {
  if (!Session::has_started()) return;
  const std::uint64_t position = Session::Locked{}->launches.position();
  if (!call.forward()) return;
  std::optional<CUstream> stream;
  if (call.entry().name == "cuStreamSynchronize") stream = call.argument<CUstream>(0);
  CUcontext context = Session::current_context();
  Session::Locked{}->launches.passed(context, stream, position);
}

void unload_kernels(Call& call) {
  if (Session::has_started()) Session::Locked{}->await_dump(std::chrono::seconds{1});
  call.forward();
  if (Session::has_started()) Session::Locked{}->launches.forget_kernels();
}

void begin_capture(Call& call) {
  auto hold = std::make_unique<HoldCollections>();
  if (call.forward())
    Session::Locked{}->captures.emplace(call.argument<CUstream>(0), std::move(hold));
}

void end_capture(Call& call) {
  call.forward();
  // A capture goes on if the wrong thread tries to end it.
  if (call.result() == CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD || !Session::has_started()) return;
  const Session::Locked session;
  const auto found = session->captures.find(call.argument<CUstream>(0));
  if (found != session->captures.end()) session->captures.erase(found);
}

void retain_primary_context(Call& call) {
  if (!call.forward()) return;
  const Session::Locked session;
  auto& [references, context] = session->primary_contexts[call.argument<CUdevice>(1)];
  ++references;
  context = *call.argument<CUcontext*>(0);
}

void end_context(Call& call) {
  if (!Session::has_started()) return;
  const std::string& name = call.entry().name;
  const Session::Locked session;
  if (name == "cuCtxDestroy") {
    session->before_end(call.argument<CUcontext>(0), true);
  } else {
    auto& [references, context] = session->primary_contexts[call.argument<CUdevice>(0)];
    const bool is_reset = name == "cuDevicePrimaryCtxReset";
    // A library may hold a reference that no call has shown.
    if (is_reset || --references == 0) session->before_end(context, is_reset);
  }
  call.forward();
  session->after_end();
  session->launches.forget_kernels();
}

}  // namespace nock::run
