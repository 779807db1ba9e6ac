/// Includes everything for a program that has CUDA code of its own. It needs the toolkit's headers,
/// and calls whichever of the runtime and the driver the program links itself.
#pragma once

#include "nock/compare.hpp"
#include "nock/copy.hpp"
#include "nock/cuda/check.hpp"
#include "nock/cuda/launch.hpp"
#include "nock/memcheck.hpp"
#include "nock/typed_buffer.hpp"
