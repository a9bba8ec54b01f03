#include <utility>

#include <edgefuse/core/tracing/symbolic_rows.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

thread_local bool stays_symbolic = false;

}  // namespace

KeepRowsSymbolic::KeepRowsSymbolic(bool promised)
    : previous_(std::exchange(stays_symbolic, promised)) {}

KeepRowsSymbolic::~KeepRowsSymbolic() { stays_symbolic = previous_; }

int64_t observed(int64_t rows) {
  if (rows < kLeastSymbol || stays_symbolic) return rows;
  if (Recorder* recorder = active_recorder()) recorder->rows_read(rows);
  return rows;
}

Operand row_count(int64_t rows) {
  Recorder* recorder = rows < kLeastSymbol ? nullptr : active_recorder();
  const Tensor count = recorder != nullptr ? recorder->row_count(rows) : Tensor();
  return count.defined() ? Operand(count) : Operand(rows);
}

}  // namespace edgefuse::detail
