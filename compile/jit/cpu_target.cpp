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

class CpuKernel final : public Kernel {
 public:
  explicit CpuKernel(const KernelSource& source)
      : code_(load_host_function(source.text, source.name, kFlags)) {}

  // What a block computes does not depend on the thread that takes it.
  void launch(std::span<void* const> buffers, const Grid& grid) const override {
    using Entry = void (*)(void* const*, long long, long long, long long);
    const auto run_block = reinterpret_cast<Entry>(code_.get());
    const int64_t blocks = grid.blocks();
    // Many shares a thread, since degrees are skewed and cores may differ in speed.
    const int64_t share = 1 + blocks / (int64_t{16} * omp_get_max_threads());
#pragma omp parallel for schedule(dynamic, \
                                      share) if (grid.rows > grid.most_rows_alone && blocks > 1)
    for (int64_t block = 0; block < blocks; ++block) {
      run_block(buffers.data(), grid.rows, grid.row_blocks(), block);
    }
  }

 private:
  std::shared_ptr<void> code_;
};

}  // namespace

Target cpu_target() {
  return {.build = [](const KernelSource& source) { return std::make_shared<CpuKernel>(source); }};
}

}  // namespace edgefuse::detail
