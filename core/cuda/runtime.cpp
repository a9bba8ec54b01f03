#include <utility>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

thread_local cudaStream_t chosen_stream = nullptr;

std::string find_problem() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return fmt::format("CUDA says \"{}\"", cudaGetErrorString(status));
  }
  if (count == 0) return "CUDA finds no device";
  const cudaDeviceProp& card = cuda::properties();
  if (card.major * 10 + card.minor >= 75) return "";
  return fmt::format("{} is sm_{}{}, and sm_75 or later is needed", card.name, card.major,
                     card.minor);
}

}  // namespace

const std::string& cuda_problem() {
  static const std::string problem = find_problem();
  return problem;
}

namespace cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // So that the next launch does not report it again.
  if (status == cudaErrorMemoryAllocation) {
    throw OutOfMemory(fmt::format("out of memory on cuda while {}", action));
  }
  if (status == cudaErrorUnsupportedPtxVersion || status == cudaErrorNoKernelImageForDevice) {
    const cudaDeviceProp& card = properties();
    fail(
        "this build has no code that the driver can run on {}: build it again on this machine, or "
        "with -DCMAKE_CUDA_ARCHITECTURES={}{}",
        card.name, card.major, card.minor);
  }
  fail("CUDA failed while {}: {}", action, cudaGetErrorString(status));
}

void check_selected_gpu() {
  int selected = 0;
  check(cudaGetDevice(&selected), "asking which GPU is selected");
  if (selected == 0) return;
  fail(
      "this thread has selected GPU {0}, but edgefuse runs on GPU 0. Call cudaSetDevice(0) first, "
      "or put GPU {0} first in CUDA_VISIBLE_DEVICES",
      selected);
}

void check_supports(Precision precision) {
  const cudaDeviceProp& card = properties();
  if (precision == Precision::Fp32 || card.major >= 8) return;
  fail("{} needs a GPU of sm_80 or later, but {} is sm_{}{}: use --precision fp32",
       to_string(precision), card.name, card.major, card.minor);
}

const cudaDeviceProp& properties() {
  static const cudaDeviceProp card = [] {
    cudaDeviceProp result{};
    check(cudaGetDeviceProperties(&result, 0), "reading the GPU's properties");
    return result;
  }();
  return card;
}

cudaStream_t stream() {
  check_selected_gpu();
  return unchecked_stream();
}

cudaStream_t unchecked_stream() {
  static cudaStream_t shared = [] {
    cudaStream_t created = nullptr;
    check(cudaStreamCreateWithFlags(&created, cudaStreamNonBlocking), "creating a stream");
    return created;
  }();
  return chosen_stream != nullptr ? chosen_stream : shared;
}

StreamScope::StreamScope(cudaStream_t stream) : previous_(std::exchange(chosen_stream, stream)) {}

StreamScope::~StreamScope() { chosen_stream = previous_; }

}  // namespace cuda
}  // namespace edgefuse::detail
