/// Includes the body of every kernel. Only the code that dispatches kernels needs it.
#pragma once

#include "kernels/and_bits_body.hpp"
#include "kernels/check_body.hpp"
#include "kernels/copy_body.hpp"
#include "kernels/encode_body.hpp"
#include "kernels/list_extent_body.hpp"
#include "kernels/pad_body.hpp"
#include "kernels/prefix_sum_body.hpp"
#include "kernels/restride_body.hpp"
#include "kernels/row_lengths_body.hpp"
#include "kernels/row_major_body.hpp"
#include "kernels/take_body.hpp"
#include "kernels/take_ranges_body.hpp"
#include "kernels/tile_body.hpp"
