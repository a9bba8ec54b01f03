// A machine with two T4s, of which the host program may select either. Their memory is the host's,
// and they run no kernels.

#include <cstdlib>
#include <cstring>

#include <cuda_runtime_api.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/serve/gpu_queue.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"

namespace {

thread_local int selected_gpu = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetDeviceCount(int* count) { return *count = 2, cudaSuccess; }
cudaError_t cudaGetDevice(int* gpu) { return *gpu = selected_gpu, cudaSuccess; }
cudaError_t cudaSetDevice(int gpu) { return selected_gpu = gpu, cudaSuccess; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* card, int /*gpu*/) {
  std::memcpy(card->name, "T4", sizeof "T4");
  card->major = 7;
  card->minor = 5;
  return cudaSuccess;
}
cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return *memory = std::malloc(bytes), cudaSuccess;
}
cudaError_t cudaFree(void* memory) { return std::free(memory), cudaSuccess; }
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return cudaMalloc(memory, bytes);
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  return std::memcpy(to, from, bytes), cudaSuccess;
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return *stream = nullptr, cudaSuccess;
}
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return cudaSuccess; }
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace edgefuse::testing {
namespace {

class MockGpus : public ::testing::Test {
 protected:
  ~MockGpus() override {
    cudaSetDevice(0);
    set_precision(Precision::Fp32);
  }

  Tensor x_ = ones({32, 32}).to(Device::cuda());
};

TEST_F(MockGpus, AreNotMixedWhenTheHostProgramSelectsTheSecond) {
  cudaSetDevice(1);
  const std::vector<std::function<void()>> uses{
      [] { empty({1 << 20}, {.device = Device::cuda()}); },
      [] { ones({32, 32}).to(Device::cuda()); },
      [&] { exp(x_); },
      [&] { matmul(x_, x_); },
      [&] { x_.to(Device::cpu()); },
      [] { detail::GpuQueue::make(std::nullopt); }};
  for (const auto& use : uses)
    EXPECT_TRUE(fails_with(use, {"selected GPU 1", "cudaSetDevice(0)", "Device::cuda(1)"}));
  EXPECT_EQ(selected_gpu, 1);

  cudaSetDevice(0);
  EXPECT_TRUE(identical(x_.to(Device::cpu()), ones({32, 32})));
}

TEST_F(MockGpus, OfSm75RefuseTf32AndBf16) {
  for (const Precision chosen : {Precision::Tf32, Precision::Bf16}) {
    set_precision(chosen);
    const std::vector<std::string> cause{to_string(chosen) + " needs", "T4 is sm_75", "fp32"};
    EXPECT_TRUE(fails_with([&] { matmul(x_, x_); }, cause));
    EXPECT_TRUE(fails_with([&] { compile([](const Tensor& x) { return exp(x); })(x_); }, cause));
    EXPECT_NO_THROW(matmul(ones({2, 2}), ones({2, 2})));
  }
}

TEST_F(MockGpus, WhoseDriverRejectsOurPtxAreToldHowToBuild) {
  EXPECT_TRUE(fails_with([] { detail::cuda::check(cudaErrorUnsupportedPtxVersion, "launching"); },
                         {"T4", "-DCMAKE_CUDA_ARCHITECTURES=75"}));
}

}  // namespace
}  // namespace edgefuse::testing
