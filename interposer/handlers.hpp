/// The handlers of the driver's functions. "dispatch.cpp" says which function gets which.
#pragma once

#include "call.hpp"

namespace nock::run {

// These are in "memory_calls.cpp".
void allocate_plain(Call& call);
void allocate_pitched(Call& call);
void allocate_on_stream(Call& call);
void allocate_from_pool(Call& call);
void free_plain(Call& call);
void free_on_stream(Call& call);
void note_new_pool(Call& call);
void note_devices_pool(Call& call);
void forget_pool(Call& call);
void give_address_range(Call& call);
void give_free_memory(Call& call);

// These are in "copy_calls.cpp".
void check_copy(Call& call);
void check_peer_copy(Call& call);
void check_2d_copy(Call& call);
void check_3d_copy(Call& call);
void check_fill(Call& call);

// These are in "ipc_calls.cpp".
void export_memory(Call& call);
void open_memory(Call& call);
void close_memory(Call& call);
/// Stops offering a freed buffer to other processes.
void withdraw_export(Word address);

// These are in "work_calls.cpp".
void note_launch(Call& call);
void note_wait(Call& call);
void unload_kernels(Call& call);
void begin_capture(Call& call);
void end_capture(Call& call);
void retain_primary_context(Call& call);
void end_context(Call& call);

// These are in "failures.cpp".
/// Asks the driver to explain its errors, and forgets the calling thread's last explanation.
void listen_to_driver() noexcept;
/// Reports a call that the driver refused, unless that is to be expected.
void note_failure(const Call& call);

}  // namespace nock::run
