// A few rows of one group at a time are copied together, and multiplied as one matrix.

#include <algorithm>
#include <vector>

#include <edgefuse/core/cpu/matmul.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kRowsAtOnce = kSumChunk;

// The rows at the sorted positions [begin, end).
template <class T>
std::vector<T> collected(const GroupedArgs& args, const void* rows, int64_t width, int64_t begin,
                         int64_t end) {
  std::vector<T> copy((end - begin) * width);
  for (int64_t i = begin; i < end; ++i)
    std::copy_n(static_cast<const T*>(rows) + args.groups.permutation[i] * width, width,
                &copy[(i - begin) * width]);
  return copy;
}

template <class T>
void multiply_rows(const GroupedArgs& args, int64_t group, int64_t begin, int64_t end) {
  const std::vector<T> x = collected<T>(args, args.x, args.k, begin, end);
  std::vector<T> result((end - begin) * args.n);
  cpu_matmul({.dtype = args.dtype,
              .m = end - begin,
              .n = args.n,
              .k = args.k,
              .transpose_b = args.transpose_b,
              .a = x.data(),
              .b = static_cast<const T*>(args.other) + group * args.k * args.n,
              .out = result.data()});
  for (int64_t i = begin; i < end; ++i)
    std::copy_n(&result[(i - begin) * args.n], args.n,
                static_cast<T*>(args.out) + args.groups.permutation[i] * args.n);
}

template <class T>
void multiply_groups(const GroupedArgs& args) {
  const RelationView& groups = args.groups;
  const int64_t rows = groups.row_pointers[groups.segments];
  parallel_for(ceil_div(rows, kRowsAtOnce), [&](int64_t task) {
    const int64_t first = task * kRowsAtOnce;
    const int64_t last = std::min(first + kRowsAtOnce, rows);
    for (int64_t begin = first, end = 0; begin < last; begin = end) {
      const int64_t group = groups.index[groups.permutation[begin]];
      end = std::min<int64_t>(last, groups.row_pointers[group + 1]);
      multiply_rows<T>(args, group, begin, end);
    }
  });
}

template <class T>
void sum_slab(const GroupedArgs& args, int64_t group, int64_t slab) {
  const int64_t size = args.k * args.n;
  T* total = static_cast<T*>(args.out) + (group * args.slabs + slab) * size;
  std::fill_n(total, size, T(0));
  const int64_t last = args.groups.row_pointers[group + 1];
  for (int64_t begin = args.groups.row_pointers[group] + slab * kRowsAtOnce; begin < last;
       begin += args.slabs * kRowsAtOnce) {
    const int64_t end = std::min(begin + kRowsAtOnce, last);
    const std::vector<T> x = collected<T>(args, args.x, args.k, begin, end);
    const std::vector<T> y = collected<T>(args, args.other, args.n, begin, end);
    std::vector<T> part(size);
    cpu_matmul({.dtype = args.dtype,
                .m = args.k,
                .n = args.n,
                .k = end - begin,
                .transpose_a = true,
                .a = x.data(),
                .b = y.data(),
                .out = part.data()});
    for (int64_t i = 0; i < size; ++i) total[i] += part[i];
  }
}

}  // namespace

void cpu_grouped_matmul(const GroupedArgs& args) {
  args.dtype == DType::Float32 ? multiply_groups<float>(args) : multiply_groups<double>(args);
}

void cpu_grouped_outer(const GroupedArgs& args) {
  const auto sum = args.dtype == DType::Float32 ? sum_slab<float> : sum_slab<double>;
  parallel_for(args.groups.segments * args.slabs, args.groups.elements > kRowsAtOnce,
               [&](int64_t task) { sum(args, task / args.slabs, task % args.slabs); });
}

}  // namespace edgefuse::detail
