#include <edgefuse/core/symbolic_rows.h>
#include <edgefuse/core/tracer.h>

namespace edgefuse::detail {
namespace {

thread_local int open_scopes = 0;

}  // namespace

KeepRowsSymbolic::KeepRowsSymbolic() { ++open_scopes; }

KeepRowsSymbolic::~KeepRowsSymbolic() { --open_scopes; }

int64_t observed(int64_t rows) {
  if (rows < kLeastSymbol || open_scopes > 0) return rows;
  if (Tracer* tracer = active_tracer()) tracer->rows_read(rows);
  return rows;
}

Operand row_count(int64_t rows) {
  Tracer* tracer = rows < kLeastSymbol ? nullptr : active_tracer();
  const Tensor count = tracer != nullptr ? tracer->row_count(rows) : Tensor();
  return count.defined() ? Operand(count) : Operand(rows);
}

}  // namespace edgefuse::detail
