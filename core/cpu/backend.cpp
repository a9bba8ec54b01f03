#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <numeric>
#include <utility>
#include <vector>

#include <sys/mman.h>

#include <edgefuse/core/cpu/graph_building.h>
#include <edgefuse/core/cpu/matmul.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/kernels/shared_backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/host_memory.h>

namespace edgefuse::detail {
namespace {

// Below this many steps, waking the other threads costs more than it saves.
constexpr int64_t kParallelWork = 16384;

// Calls tile(row, begin, end) for each stretch of at most `width` columns.
template <class Tile>
void for_each_tile(int64_t rows, int64_t columns, int64_t width, int64_t work, const Tile& tile) {
  const int64_t tiles = ceil_div(columns, width);
  parallel_ranges(rows * tiles, work > kParallelWork, [&](int64_t first, int64_t last) {
    // One division a range: a tile may be a single element.
    int64_t row = first / tiles, begin = first % tiles * width;
    for (int64_t i = first; i < last; ++i) {
      tile(row, begin, std::min(columns, begin + width));
      begin += width;
      if (begin >= columns) begin = 0, ++row;
    }
  });
}

struct CpuLauncher {
  static Device device() { return Device::cpu(); }

  template <class Task>
  static void each(const Task& task, int64_t count, int64_t steps) {
    for_each_tile(1, count, 256, count * steps, [&](int64_t /*row*/, int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) task(i);
    });
  }

  template <class Map>
  static void map(const Map& kernel, int64_t rows, int64_t columns) {
    for_each_tile(rows, columns, 4096, rows * columns, [&](int64_t r, int64_t begin, int64_t end) {
      const auto row = kernel.row(r);
      for (int64_t column = begin; column < end; ++column) row.store(column, row.value(column));
    });
  }

  template <class Fold, class Out>
  static void fold(const Fold& kernel, int64_t rows, int64_t columns, int64_t terms, Out* out) {
    const int64_t work = rows * columns * (terms + 1);
    if (columns < kFoldWidth) {
      for_each_tile(rows, columns, 1, work, [&](int64_t r, int64_t column, int64_t /*end*/) {
        fold_columns<1, Fold>(kernel.row(r), column, out + r * columns);
      });
      return;
    }
    // The last tile steps back to be whole, and then stores only its own columns.
    for_each_tile(rows, columns, kFoldWidth, work, [&](int64_t r, int64_t begin, int64_t end) {
      fold_columns<kFoldWidth, Fold>(kernel.row(r), end - kFoldWidth, out + r * columns, begin);
    });
  }

 private:
  static constexpr int kFoldWidth = 8;

  template <int kWidth, class Fold, class Row, class Out>
  static void fold_columns(const Row& row, int64_t first, Out* out, int64_t first_stored = 0) {
    typename Fold::State totals[kWidth];
    for (int64_t chunk = row.begin; chunk < row.end; chunk += kSumChunk) {
      typename Fold::State parts[kWidth];
      for (int64_t k = chunk; k < std::min(row.end, chunk + kSumChunk); ++k) {
        for (int i = 0; i < kWidth; ++i) parts[i].merge(row.term(k, first + i));
      }
      for (int i = 0; i < kWidth; ++i) totals[i].merge(parts[i]);
    }
    for (int i = 0; i < kWidth; ++i) {
      if (first + i >= first_stored) out[first + i] = totals[i].result();
    }
  }
};

class CpuBackend final : public SharedBackend<CpuLauncher> {
 public:
  std::string description() override {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
      const size_t colon = line.find(": ");
      if (line.starts_with("model name") && colon != std::string::npos) {
        return line.substr(colon + 2);
      }
    }
    return "CPU";
  }

  // With small pages, nearly every row that an edge gathers from a large tensor misses the TLB.
  void* allocate(size_t bytes) override {
    constexpr size_t kHugePage = size_t{2} << 20;
    const bool large = bytes >= 2 * kHugePage;
    // Linux would grant it, and end the process once it is used.
    if (bytes >= 64 * kHugePage && std::cmp_greater(bytes, available_host_bytes())) return nullptr;
    void* data = nullptr;
    if (posix_memalign(&data, large ? kHugePage : 64, bytes) != 0) return nullptr;
    if (large) madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }
  void release(void* data) override { std::free(data); }
  void upload(void* to, const void* from, size_t bytes) override { download(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void synchronize() override {}
  void* stream() override { return nullptr; }

  void matmul(const MatmulArgs& args) override {
    ++kernels;
    cpu_matmul(args);
  }

  void grouped_matmul(const GroupedArgs& args) override {
    ++kernels;
    cpu_grouped_matmul(args);
  }

  void grouped_outer(const GroupedArgs& args) override {
    ++kernels;
    cpu_grouped_outer(args);
  }

  void sort(const SortArgs& args) override {
    const Lines& lines = args.lines;
    visit<TypeFamily::Numbers>(args.dtype, [&]<class T>(T) {
      const auto sort_line = [&](int64_t line) {
        const int64_t start = lines.start_of(line, 1);
        std::vector<std::pair<T, int32_t>> items(lines.extent.get());
        for (int32_t i = 0; auto& item : items) {
          item = {static_cast<const T*>(args.keys)[start + i * lines.inner], i};
          ++i;
        }
        std::stable_sort(items.begin(), items.end(), [&](const auto& a, const auto& b) {
          return args.descends ? sorts_before(b.first, a.first) : sorts_before(a.first, b.first);
        });
        for (int64_t i = 0; const auto& item : items)
          args.order[start + i++ * lines.inner] = item.second;
      };
      each(sort_line, lines.outer * lines.inner, lines.extent.most);
    });
  }

  void edit_loops(const LoopArgs& args) override {
    ++kernels;
    cpu_edit_loops(args);
  }

  void build_csr(std::span<const CsrArgs> jobs) override {
    ++kernels;
    for (const CsrArgs& job : jobs) cpu_build_csr(job);
  }

  void plan_walks(std::span<const WalkArgs> jobs) override {
    ++kernels;
    for (const WalkArgs& job : jobs) cpu_plan_walks(job);
  }

  void check(std::span<const CheckArgs> jobs) override {
    Fault fault;
    for (const CheckArgs& job : jobs) maps::raise_if_failed(job, fault);
    throw_if_faulted(fault);
  }

  void zero_padding(std::span<const PadArgs> jobs) override {
    ++kernels;
    for (const auto& [capacity, row_bytes, count, out] : jobs)
      std::memset(static_cast<char*>(out) + *count * row_bytes, 0, (capacity - *count) * row_bytes);
  }

  void copy(std::span<const CopyArgs> jobs) override {
    for (const auto& [to, from, bytes, number] : jobs)
      from != nullptr ? download(to, from, bytes) : download(to, &number, sizeof number);
  }

  bool differ(std::span<const CompareArgs> pairs) override {
    constexpr int64_t kChunk = 1 << 17;
    std::atomic<bool> found = false;
    for (const CompareArgs& pair : pairs) {
      parallel_for(ceil_div(pair.bytes, kChunk), [&](int64_t chunk) {
        const int64_t begin = chunk * kChunk;
        if (std::memcmp(static_cast<const char*>(pair.first) + begin,
                        static_cast<const char*>(pair.second) + begin,
                        std::min(kChunk, pair.bytes - begin)) != 0)
          found = true;
      });
    }
    return found;
  }
};

}  // namespace

Backend& cpu_backend() {
  static auto* const instance = new CpuBackend;  // Outlives tensors in static storage.
  return *instance;
}

}  // namespace edgefuse::detail
