#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/invocation.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

// The primitives that build graphs. Eager mode, compiled programs and predictors all use these.
namespace edgefuse::detail {
namespace {

TensorType index_type(const Size& rows, const Call& call) {
  return {{rows}, DType::Int32, call.in[0].device()};
}

void run_edit_loops(std::span<const Invocation> jobs) {
  for (const Invocation& job : jobs) {
    const Attributes& edit = job.call.attributes;
    backend(job.call.in[0].device())
        .edit_loops({.edges = job.count(2, job.call.in[0].numel()),
                     .nodes = job.count(3, edit.segments.fixed()),
                     .drops = edit.drops_loops,
                     .adds = edit.adds_loops,
                     .sources = job.input<int32_t>(0),
                     .targets = job.input<int32_t>(1),
                     .new_sources = job.result<int32_t>(0),
                     .new_targets = job.result<int32_t>(1),
                     .origins = job.results.size() > 3 ? job.result<int32_t>(2) : nullptr,
                     .new_edges = address_as<int64_t>(job.results.back())});
  }
}

void run_neighbors(std::span<const Invocation> jobs) {
  static const int bad_cell = intern_fault_message(
      "the cell of graph {value} is flat, or far too small for its points or their neighbours");
  for (const Invocation& job : jobs) {
    const Inputs& in = job.call.in;
    const Attributes& search = job.call.attributes;
    const size_t counts = in.size() > 2 && in[2].dtype() == DType::Int32 ? 3 : 2;
    backend(in[0].device())
        .find_neighbors(
            {.points = job.count(counts, in[0].size(0)),
             .graphs = job.count(counts + 1, search.segments.fixed()),
             .coordinates = in[0].size(1),
             .positions = job.input<double>(0),
             .batch = counts == 3 ? job.input<int32_t>(2) : nullptr,
             .cells = job.input<double>(1),
             .has_a_cell_each = in[1].dim() == 3,
             .radius = search.radius,
             .most_neighbors = search.most_neighbors,
             .loops = search.adds_loops,
             .room = job.results[0].size(0),
             .sources = job.result<int32_t>(0),
             .targets = job.result<int32_t>(1),
             .shifts = job.results.size() > 3 ? job.result<int32_t>(2) : nullptr,
             .edges = address_as<int64_t>(job.results.back()),
             .bad_cell_message = bad_cell,
             .full_message = search.message.empty() ? 0 : intern_fault_message(search.message),
             .fault = job.fault});
  }
}

CsrArgs csr_args(const Invocation& job) {
  const size_t counts = job.call.in.size() > 1 && job.call.in[1].dtype() == DType::Int32 ? 2 : 1;
  return {.elements = job.count(counts, job.call.in[0].numel()),
          .segments = job.count(counts + 1, job.call.attributes.segments.fixed()),
          .index = job.input<int32_t>(0),
          .permutation = job.result<int32_t>(CsrPermutation),
          .row_pointers = job.result<int32_t>(CsrRowPointers),
          .ranking = job.result<int32_t>(CsrRanking),
          .sorted_targets = counts == 2 ? job.input<int32_t>(1) : nullptr};
}

WalkArgs walk_args(const Invocation& job) {
  const Attributes& settings = job.call.attributes;
  return {.rows = job.count(3, settings.segments.fixed()),
          .sets_a_block = settings.sets_a_block,
          .edges_a_set = settings.edges_a_set,
          .row_pointers = job.input<int32_t>(0),
          .ranking = job.input<int32_t>(1),
          .most_sets = job.results[0].size(0),
          .walks = job.result<Walk>(0),
          .count = job.result<int64_t>(1)};
}

}  // namespace

const Primitive prim::kEditLoops{
    .name = "edit_loops",
    .kind = Kind::Library,
    .infer = [](const Call& call) { return index_type(call.attributes.length, call); },
    .other_results =
        [](const Call& call) { return std::vector(2, index_type(call.attributes.length, call)); },
    .run_jobs = run_edit_loops,
    .counts_its_rows = true,
    .takes_counts = true};

const Primitive prim::kNeighbors{
    .name = "neighbors",
    .kind = Kind::Library,
    .infer = [](const Call& call) { return index_type(call.attributes.length, call); },
    .other_results =
        [](const Call& call) {
          std::vector types(2, index_type(call.attributes.length, call));
          types[1].shape.emplace_back(3);
          return types;
        },
    .run_jobs = run_neighbors,
    .counts_its_rows = true,
    .takes_counts = true};

const Primitive prim::kCsr{
    .name = "csr",
    .kind = Kind::Library,
    .infer = [](const Call& call) { return index_type(rows_of(call.in[0]), call); },
    .other_results =
        [](const Call& call) {
          return std::vector{index_type(call.attributes.segments + 1, call)};
        },
    .run_jobs = run_together<csr_args, &Backend::build_csr>,
    .takes_counts = true};

const Primitive prim::kPlanWalks{
    .name = "plan_walks",
    .kind = Kind::Library,
    .infer =
        [](const Call& call) {
          return TensorType{{call.attributes.length, 4}, DType::Int32, call.in[0].device()};
        },
    .run_jobs = run_together<walk_args, &Backend::plan_walks>,
    .counts_its_rows = true,
    .takes_counts = true};

const Primitive prim::kOtherResult{
    .name = "other_result", .kind = Kind::Library, .infer = declared_type};

Csr csr_of(const Tensor& index, const Size& segments) {
  const auto sort = [&] {
    const Inputs results = apply_all(prim::kCsr, {index}, {.segments = segments});
    return Csr{results[CsrPermutation], results[CsrRowPointers]};
  };
  if (is_traced(index)) return sort();
  const TraceScope eagerly(nullptr);
  Storage& storage = *index.impl().storage;
  const std::scoped_lock lock(storage.csr_mutex);
  if (!storage.csr.permutation.defined() || storage.csr.row_pointers.numel() != segments + 1) {
    storage.csr = sort();
    storage.csr.permutation.impl().storage->read_only = true;
    storage.csr.row_pointers.impl().storage->read_only = true;
  }
  return storage.csr;
}

}  // namespace edgefuse::detail
