#pragma once

#include <edgefuse/core/kernels/find_neighbors.h>
#include <edgefuse/core/kernels/folds.h>
#include <edgefuse/core/kernels/maps.h>
#include <edgefuse/core/kernels/visit.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail {

/// The eager kernels that both devices share. A device supplies a Launcher with
///   each(task, count, the steps of one), map(map, rows, columns) and
///   fold(fold, rows, columns, the usual number of terms, out).
template <class Launcher>
class SharedBackend : public Backend {
 public:
  void pointwise(const PointwiseArgs& args) override {
    switch (args.function) {
#define EDGEFUSE_CASE(Id, name, arity, family)                 \
  case ScalarFn::Id:                                           \
    apply_function<maps::Id, arity, TypeFamily::family>(args); \
    break;
      EDGEFUSE_SCALAR_FUNCTIONS(EDGEFUSE_CASE)
#undef EDGEFUSE_CASE
      case ScalarFn::Custom:  // Its record has a kernel of its own.
        break;
      case ScalarFn::Cast:
        if (args.dtype == DType::Float16 || args.out_dtype == DType::Float16)
          return cast_half<math::Half>(args);
        if (is_half(args.dtype) || is_half(args.out_dtype)) return cast_half<math::Bf16>(args);
        visit<TypeFamily::Any>(args.out_dtype, [&]<class To>(To) {
          apply_function<maps::CastTo<To>, 1, TypeFamily::Any>(args);
        });
    }
  }

  void iota(int64_t* out, int64_t count) override { map(maps::Iota{out}, 1, count); }

  void random(const RandomArgs& args) override {
    visit<TypeFamily::Floats>(args.dtype,
                              [&]<class T>(T) { map(maps::Random<T>{args}, 1, args.count); });
  }

  void adam(const AdamArgs& args) override {
    visit<TypeFamily::Floats>(args.dtype,
                              [&]<class T>(T) { each(maps::AdamStep<T>{args}, args.count, 4); });
  }

  void gather(const RowArgs& args) override {
    visit<TypeFamily::Any>(args.dtype, [&]<class T>(T) {
      map(maps::Gather<T>{args}, args.relation.elements, args.width);
    });
  }

  void put_rows(const PutRowsArgs& args) override {
    visit<TypeFamily::Floats>(args.dtype, [&]<class T>(T) {
      each(maps::PutRows<T>{args}, args.count.most * args.width, 1);
    });
  }

  void reduce(const ReduceArgs& args) override {
    reduce_with<folds::Reduce>(args, args.outer * args.chunks, args.inner, args.chunk);
  }

  void segment_reduce(const RowArgs& args) override {
    const RelationView& relation = args.relation;
    reduce_with<folds::Segment>(args, relation.segments, args.width,
                                relation.elements / relation.segments);
  }

  void aggregate(const EdgeArgs& args) override {
    visit<TypeFamily::Floats>(args.dtype, [&]<class T>(T) {
      fold(folds::Aggregate<T>{args}, args.targets.segments * args.heads, args.channels,
           args.targets.elements / args.targets.segments);
    });
  }

  void edge_dot(const EdgeArgs& args) override {
    visit<TypeFamily::Floats>(args.dtype, [&]<class T>(T) {
      fold(folds::EdgeDot<T>{args}, args.targets.elements * args.heads, 1, args.channels);
    });
  }

  void scan(const ScanArgs& args) override {
    const Lines& lines = args.lines;
    const int64_t chunks = ceil_div(lines.extent.most, tasks::kScanChunk),
                  count = lines.outer * chunks * lines.inner;
    const auto totals =
        chunks > 1 ? Storage::allocate(count * size_of(args.dtype), Launcher::device()) : nullptr;
    void* const sums = totals ? totals->data() : nullptr;
    const auto pass = [&](bool writes) {
      visit<TypeFamily::Numbers>(args.dtype, [&]<class T>(T) {
        each(tasks::Scan<T>{args, chunks, static_cast<T*>(sums), writes}, count, tasks::kScanChunk);
      });
    };
    if (chunks > 1) {
      pass(false);
      scan({args.dtype, {lines.outer, {chunks}, lines.inner}, false, sums, sums});
    }
    pass(true);
  }

  void search(const SearchArgs& args) override {
    visit<TypeFamily::Numbers>(args.dtype,
                               [&]<class T>(T) { each(tasks::Search<T>{args}, args.values, 16); });
  }

  void nonzero(const NonzeroArgs& args) override { each(args, args.length.most + 1, 1); }

  void find_neighbors(const NeighborArgs& args) override {
    neighbors::find(args, Launcher::device(),
                    [&](const auto& task, int64_t count) { each(task, count, 256); });
  }

 protected:
  template <class Task>
  void each(const Task& task, int64_t count, int64_t steps) {
    ++kernels;
    Launcher::each(task, count, steps);
  }

 private:
  template <class Fold>
  void fold(const Fold& kernel, int64_t rows, int64_t columns, int64_t terms) {
    ++kernels;
    Launcher::fold(kernel, rows, columns, terms,
                   static_cast<typename Fold::State::Out*>(kernel.args.out));
  }

  template <class Map>
  void map(const Map& kernel, int64_t rows, int64_t columns) {
    ++kernels;
    Launcher::map(kernel, rows, columns);
  }

  template <class Function, int kArity, TypeFamily kFamily>
  void apply_function(const PointwiseArgs& args) {
    const int64_t rows = args.sizes[0] * args.sizes[1] * args.sizes[2];
    visit<kFamily>(args.dtype, [&]<class T>(T) {
      if constexpr (kArity == 1) {
        map(maps::Pointwise<Function, T>{args}, rows, args.sizes[3]);
      } else if constexpr (kArity == 2) {
        map(maps::Pointwise<Function, T, T>{args}, rows, args.sizes[3]);
      } else {
        map(maps::Pointwise<Function, bool, T, T>{args}, rows, args.sizes[3]);
      }
    });
  }

  // The other side is the same type, or float32.
  template <class T>
  void cast_half(const PointwiseArgs& args) {
    const int64_t rows = args.sizes[0] * args.sizes[1] * args.sizes[2], columns = args.sizes[3];
    if (args.dtype == args.out_dtype)
      return map(maps::Pointwise<maps::CastTo<T>, T>{args}, rows, columns);
    is_half(args.dtype) ? map(maps::Pointwise<maps::CastTo<float>, T>{args}, rows, columns)
                        : map(maps::Pointwise<maps::CastTo<T>, float>{args}, rows, columns);
  }

  template <template <class, Reducer> class Fold, class Args>
  void reduce_with(const Args& args, int64_t rows, int64_t columns, int64_t terms) {
    visit<TypeFamily::Numbers>(args.dtype, [&]<class T>(T) {
      visit(args.reducer, [&]<Reducer kReducer>(std::integral_constant<Reducer, kReducer>) {
        fold(Fold<T, kReducer>{args}, rows, columns, terms);
      });
    });
  }
};

}  // namespace edgefuse::detail
