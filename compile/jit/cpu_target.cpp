#include <algorithm>
#include <atomic>

#include <omp.h>

#include <edgefuse/compile/jit/host_compiler.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail {
namespace {

// Without contraction, a value that is computed twice rounds the same way twice. Not -O3: its
// unroll-and-jam makes g++ 12 give wrong sums for an `omp simd` loop inside a sweep.
const std::vector<std::string> kFlags{
    "-O2",
    "-ftree-vectorize",
    "-fpeel-loops",
    "-fopenmp-simd",
    "-ffp-contract=off",
    "-fno-builtin",  // Clearing a short array must not become a call to memset.
    "-fno-math-errno",
    "-fno-trapping-math",
    "-nostdlib",  // Linking takes longer than compiling, and the process already has libm.
#ifdef __x86_64__
    "-march=native",
    "-mprefer-vector-width=512",
#endif
};

// Each thread starts on the same part of the rows in every kernel, which its cache still holds. It
// then helps the others, since degrees are skewed and cores may differ in speed.
template <class Run>
void share_out(int64_t blocks, const Run& run) {
  struct alignas(128) Part {
    std::atomic<int64_t> taken = 0;
  };
  const int64_t threads = omp_get_max_threads();
  const int64_t at_once = 1 + blocks / (32 * threads);
  std::vector<Part> parts(threads);
#pragma omp parallel
  for (int64_t turn = 0; turn < threads; ++turn) {
    const int64_t part = (omp_get_thread_num() + turn) % threads;
    const int64_t begin = blocks * part / threads;
    const int64_t end = blocks * (part + 1) / threads;
    for (std::atomic<int64_t>& taken = parts[part].taken; begin + taken < end;) {
      const int64_t first = begin + taken.fetch_add(at_once);
      for (int64_t block = first; block < std::min(end, first + at_once); ++block) run(block);
    }
  }
}

class CpuKernel final : public Kernel {
 public:
  explicit CpuKernel(const KernelSource& source)
      : code_(load_host_function(source.text, source.name, kFlags)) {}

  // What a block computes does not depend on the thread that takes it.
  void launch(std::span<void* const> buffers, const Grid& grid) const override {
    using Entry = void (*)(void* const*, long long, long long, long long);
    const auto run_block = reinterpret_cast<Entry>(code_.get());
    const int64_t blocks = grid.blocks();
    const auto run = [&](int64_t block) {
      run_block(buffers.data(), grid.rows, grid.row_blocks(), block);
    };
    if (grid.rows > grid.most_rows_alone && blocks > 1) {
      share_out(blocks, run);
      return;
    }
    for (int64_t block = 0; block < blocks; ++block) run(block);
  }

 private:
  std::shared_ptr<void> code_;
};

}  // namespace

Target cpu_target() {
  return {.build = [](const KernelSource& source) { return std::make_shared<CpuKernel>(source); }};
}

}  // namespace edgefuse::detail
