#include <edgefuse/core/autograd/undo_writes.h>
#include <edgefuse/core/primitives/invocation.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {

namespace {

void write_rows(const Tensor& table, Count count, const Tensor& rows, const Tensor& values) {
  if (values.numel() == 0) return;
  backend(table.device())
      .put_rows({table.dtype(), count, dims_of(table).width(), address_as<int32_t>(rows),
                 address(values), address(table)});
}

// A program gives it the table's own memory for the result, where it can.
void run_put_rows(std::span<const Invocation> jobs) {
  for (const Invocation& job : jobs) {
    const Inputs& in = job.call.in;
    if (address(job.results[0]) != address(in[2])) copy_into(job.results[0], in[2]);
    write_rows(job.results[0], job.count(3, in[0].numel()), packed(in[0]), packed(in[1]));
  }
}

}  // namespace

const Primitive prim::kPutRows{.name = "put_rows",
                               .kind = Kind::Library,
                               .infer = [](const Call& call) { return type_of(call.in[2]); },
                               .run_jobs = run_put_rows,
                               .takes_counts = true};

void put_rows(const Tensor& table, const Tensor& rows, const Tensor& values) {
  if (active_recorder() != nullptr || !is_contiguous(table) || table.impl().storage->read_only)
    return table.assign(apply(prim::kPutRows, {rows, values, table}));
  UndoWrites::before_write(table);
  table.impl().storage->note_write();
  write_rows(table, {rows.numel()}, packed(rows), packed(values));
}

}  // namespace edgefuse::detail
