/// Uses much of the CUDA runtime correctly. It exits with 1 if any call or any value is wrong.
#include <sys/wait.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

constexpr int count = 1003;

void require(bool holds, int line = __builtin_LINE()) {
  if (holds) return;
  std::printf("line %d failed: %s\n", line, cudaGetErrorName(cudaGetLastError()));
  std::quick_exit(1);
}
void check(cudaError_t result, int line = __builtin_LINE()) {
  require(result == cudaSuccess, line);
}

__global__ void add_one(int* values) {
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) values[i] += 1;
}

__global__ void read_texture(cudaTextureObject_t texture, int* out) {
  out[count - 1] = tex2D<int>(texture, count - 1, 2);
}

int last_of(const int* values) {
  int last = 0;
  check(cudaMemcpy(&last, values + count - 1, sizeof(last), cudaMemcpyDefault));
  return last;
}

int* zeros() {
  int* values = nullptr;
  check(cudaMalloc(&values, count * sizeof(int)));
  check(cudaMemset(values, 0, count * sizeof(int)));
  check(cudaDeviceSynchronize());
  return values;
}

void use_thrust() {
  thrust::device_vector<int> values(count);
  thrust::sequence(values.begin(), values.end());
  require(thrust::reduce(values.begin(), values.end()) == count * (count - 1) / 2);
}

void use_own_stream() {
  for (int round = 0; round < 100; ++round) {
    int* values = nullptr;
    int last = 0;
    check(cudaMallocAsync(&values, count * sizeof(int), cudaStreamPerThread));
    check(cudaMemsetAsync(values, 0, count * sizeof(int), cudaStreamPerThread));
    add_one<<<1, 128, 0, cudaStreamPerThread>>>(values);
    check(cudaMemcpyAsync(&last, values + count - 1, sizeof(last), cudaMemcpyDefault,
                          cudaStreamPerThread));
    check(cudaFreeAsync(values, cudaStreamPerThread));
    check(cudaStreamSynchronize(cudaStreamPerThread));
    require(last == 1);
  }
}

void use_graph() {
  int* values = zeros();
  int* scratch = nullptr;
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&scratch, count * sizeof(int), stream));
  check(cudaMemcpyAsync(scratch, values, count * sizeof(int), cudaMemcpyDefault, stream));
  add_one<<<1, 128, 0, stream>>>(scratch);
  check(cudaMemcpyAsync(values, scratch, count * sizeof(int), cudaMemcpyDefault, stream));
  check(cudaFreeAsync(scratch, stream));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&executable, graph));
  for (int round = 0; round < 3; ++round) check(cudaGraphLaunch(executable, stream));
  require(last_of(values) == 3);
  check(cudaFree(values));
}

void use_texture() {
  cudaResourceDesc resource{.resType = cudaResourceTypePitch2D};
  auto& [rows, format, width, height, pitch] = resource.res.pitch2D;
  format = cudaCreateChannelDesc<int>();
  width = count;
  height = 3;
  check(cudaMallocPitch(&rows, &pitch, width * sizeof(int), height));
  check(cudaMemset2D(rows, pitch, 1, width * sizeof(int), height));
  const cudaTextureDesc description{};
  cudaTextureObject_t texture = 0;
  check(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  int* out = zeros();
  read_texture<<<1, 1>>>(texture, out);
  require(last_of(out) == 0x01010101);
  check(cudaDestroyTextureObject(texture));
  check(cudaFree(rows));
  check(cudaFree(out));
}

void use_managed_memory() {
  int* values = nullptr;
  check(cudaMallocManaged(&values, count * sizeof(int)));
  values[count - 1] = 4;
  add_one<<<1, 128>>>(values);
  require(last_of(values) == 5);
  check(cudaFree(values));
}

/// A child cannot use CUDA if its parent did before the fork, so this comes first.
void share_with_child() {
  std::vector<int> ends(2);
  cudaIpcMemHandle_t handle{};
  require(pipe(ends.data()) == 0);
  if (fork() == 0) {
    void* values = nullptr;
    require(read(ends[0], &handle, sizeof(handle)) > 0);
    check(cudaIpcOpenMemHandle(&values, handle, cudaIpcMemLazyEnablePeerAccess));
    add_one<<<1, 128>>>(static_cast<int*>(values));
    check(cudaDeviceSynchronize());
    check(cudaIpcCloseMemHandle(values));
    _exit(0);
  }
  int* values = zeros();
  int status = 1;
  check(cudaIpcGetMemHandle(&handle, values));
  require(write(ends[1], &handle, sizeof(handle)) > 0 && wait(&status) > 0 && status == 0);
  require(last_of(values) == 1);
  check(cudaFree(values));
}

}  // namespace

int main() try {
  require(std::setvbuf(stdout, nullptr, _IONBF, 0) == 0);
  share_with_child();
  use_thrust();
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) threads.emplace_back(use_own_stream);
  for (std::thread& thread : threads) thread.join();
  use_graph();
  use_texture();
  use_managed_memory();
  check(cudaDeviceReset());
  use_thrust();
} catch (...) {
  return 1;
}
