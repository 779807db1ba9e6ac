/// Includes the whole C++ API, apart from "nock/cuda.hpp", "nock/vulkan.hpp" and "nock/sim.hpp".
///
/// Start with "nock/data.hpp". "nock/error.hpp" lists the errors that any call can throw.
#pragma once

#if __cplusplus <= 201703L
#error "nock needs C++20: compile with -std=c++20"
#endif

#include "nock/audit.hpp"
#include "nock/batch.hpp"
#include "nock/callbacks.hpp"
#include "nock/column.hpp"
#include "nock/compare.hpp"
#include "nock/copy.hpp"
#include "nock/device.hpp"
#include "nock/encode.hpp"
#include "nock/error.hpp"
#include "nock/lease.hpp"
#include "nock/loader.hpp"
#include "nock/log.hpp"
#include "nock/memcheck.hpp"
#include "nock/memory.hpp"
#include "nock/reader.hpp"
#include "nock/share.hpp"
#include "nock/stats.hpp"
#include "nock/status.hpp"
#include "nock/stream.hpp"
#include "nock/tensor.hpp"
#include "nock/typed_buffer.hpp"
