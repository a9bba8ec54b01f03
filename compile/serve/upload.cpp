#include <edgefuse/compile/serve/upload.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// A read over the bus takes a microsecond, so each thread has four in flight.
constexpr const char* kSource = R"(
typedef long long Long;
struct alignas(16) Unit { Long end, shift; };

extern "C" __global__ void upload_request(const Unit* from, Unit* to, Long arrays, Long blocks, Long, Long) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  __shared__ Unit entries[256];
  if (threadIdx.x < arrays) entries[threadIdx.x] = from[threadIdx.x];
  __syncthreads();
  const Long total = entries[arrays - 1].end;
  int array = 0;
  for (Long first = blockIdx.x * 256LL + threadIdx.x; first < total; first += 1024 * blocks) {
    Long places[4];
    Unit units[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Long unit = first + 256 * blocks * i;
      while (unit < total && unit >= entries[array].end) ++array;
      places[i] = unit < total ? unit + entries[array].shift : -1;
      if (places[i] >= 0) units[i] = from[places[i]];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (places[i] >= 0) to[places[i]] = units[i];
    }
  }
}
)";

static_assert(sizeof(UploadEntry) == kUploadUnit && kBlockThreads == 256);

}  // namespace

Step upload_step(const Target& target, int64_t arrays, const Size& bytes, int from_buffer,
                 int to_buffer) {
  if (arrays > kBlockThreads)
    fail("Predictor: the model derives too many graphs: they have {} arrays, and the limit is {}",
         arrays, kBlockThreads);
  const std::string name = "upload_request";
  return {.name = name,
          .buffers = {from_buffer, to_buffer},
          .writes = {to_buffer},
          .kernel = target.build({name, kSource}),
          .offsets = {0, 0},
          .numbers = {arrays},
          .varying = {{bytes, {.rows_a_block = 4 * kBlockThreads * kUploadUnit}}}};
}

}  // namespace edgefuse::detail
