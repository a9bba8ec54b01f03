#include <fmt/format.h>

#include <edgefuse/compile/jit/cpu_target.h>
#include <edgefuse/compile/jit/host_compiler.h>
#include <edgefuse/compile/jit/target.h>
#include <edgefuse/core/cpu/parallel.h>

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
    "-mprefer-vector-width=512",
#endif
};

class CpuKernel final : public Kernel {
 public:
  explicit CpuKernel(std::shared_ptr<void> code) : code_(std::move(code)) {}

  // What a block computes does not depend on the thread that takes it.
  void launch(std::span<void* const> buffers, const Grid& grid) const override {
    using Entry = void (*)(void* const*, long long, long long, long long);
    const auto run_block = reinterpret_cast<Entry>(code_.get());
    parallel_for(grid.blocks(), grid.rows > grid.most_rows_alone, [&](int64_t block) {
      run_block(buffers.data(), grid.rows, grid.row_blocks(), block);
    });
  }

 private:
  std::shared_ptr<void> code_;
};

}  // namespace

std::vector<std::string> cpu_kernel_flags([[maybe_unused]] std::string_view architecture) {
  std::vector<std::string> flags = kFlags;
#ifdef __x86_64__
  flags.push_back(fmt::format("-march={}", architecture));
#endif
  return flags;
}

std::shared_ptr<const Kernel> cpu_kernel(std::shared_ptr<void> entry_point) {
  return std::make_shared<CpuKernel>(std::move(entry_point));
}

Target cpu_target() {
  return {.build = [](const KernelSource& source) {
    return cpu_kernel(load_host_function(source.text, source.name, cpu_kernel_flags("native")));
  }};
}

}  // namespace edgefuse::detail
