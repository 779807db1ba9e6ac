// This producer and consumer follow Arrow's specification by hand, without nock.
#include <array>
#include <cstring>

#include "libraries.h"

namespace {

__global__ void count(int* values, int64_t rows) {
  const int64_t row = (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (row < rows) values[row] = static_cast<int>(row);
}

__global__ void add_up(const int* values, int64_t rows, unsigned long long* sum) {
  const int64_t row = (int64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  if (row < rows) atomicAdd(sum, static_cast<unsigned long long>(values[row]));
}

unsigned blocks_for(int64_t rows) { return static_cast<unsigned>((rows / 256) + 1); }

// The root frees everything, so these children cannot be moved out. That keeps the example short.
struct Produced {
  int* values = nullptr;
  cudaEvent_t filled = nullptr;
  std::array<const void*, 2> buffers = {};
  ArrowArray column = {};
  ArrowArray* child = &column;

  ~Produced() {
    // The consumer has finished with the memory, since it waits before it releases.
    if (filled) cudaEventDestroy(filled);
    cudaFree(values);
  }
};

template <class Struct>
void mark_released(Struct* self) {
  self->release = nullptr;
}

}  // namespace

int by_hand_count(int64_t rows, ArrowSchema* schema, ArrowDeviceArray* array) {
  auto* made = new Produced;
  cudaError_t status = cudaMalloc(&made->values, rows * sizeof(int));
  if (status == cudaSuccess)
    status = cudaEventCreateWithFlags(&made->filled, cudaEventDisableTiming);
  if (status == cudaSuccess) {
    count<<<blocks_for(rows), 256, 0, cudaStreamPerThread>>>(made->values, rows);
    status = cudaGetLastError();
  }
  if (status == cudaSuccess) status = cudaEventRecord(made->filled, cudaStreamPerThread);
  if (status != cudaSuccess) {
    delete made;
    return status;
  }

  static ArrowSchema column{.format = "i", .name = "n", .release = mark_released};
  static ArrowSchema* only_column = &column;
  *schema = {.format = "+s", .n_children = 1, .children = &only_column, .release = mark_released};
  made->buffers[1] = made->values;
  made->column = {
      .length = rows, .n_buffers = 2, .buffers = made->buffers.data(), .release = mark_released};
  const auto release = [](ArrowArray* self) {
    delete static_cast<Produced*>(self->private_data);
    self->release = nullptr;
  };
  *array = {.array = {rows, 0, 0, 1, 1, made->buffers.data(), &made->child, nullptr, release, made},
            .device_id = 0,
            .device_type = ARROW_DEVICE_CUDA,
            .sync_event = static_cast<void*>(&made->filled)};
  return 0;
}

int by_hand_sum(ArrowSchema* schema, ArrowDeviceArray* array, int64_t* sum) {
  cudaStream_t stream = cudaStreamPerThread;
  const bool readable = array->device_type == ARROW_DEVICE_CUDA && schema->n_children == 1 &&
                        std::strcmp(schema->children[0]->format, "i") == 0;
  unsigned long long* total = nullptr;
  cudaError_t status = readable ? cudaMalloc(&total, sizeof *total) : cudaErrorInvalidValue;
  if (status == cudaSuccess) status = cudaMemsetAsync(total, 0, sizeof *total, stream);
  if (status == cudaSuccess && array->sync_event) {
    status = cudaStreamWaitEvent(stream, *static_cast<cudaEvent_t*>(array->sync_event));
  }
  if (status == cudaSuccess) {
    const ArrowArray& column = *array->array.children[0];
    const int* values = static_cast<const int*>(column.buffers[1]) + column.offset;
    add_up<<<blocks_for(column.length), 256, 0, stream>>>(values, column.length, total);
    status = cudaGetLastError();
  }
  if (status == cudaSuccess)
    status = cudaMemcpyAsync(sum, total, sizeof *sum, cudaMemcpyDefault, stream);
  if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
  cudaFree(total);
  array->array.release(&array->array);
  schema->release(schema);
  return status;
}
