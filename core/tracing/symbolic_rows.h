#pragma once

#include <edgefuse/core/ops.h>

// In a trace, a row count that may vary between calls is a symbol: a huge number that stands for it
// alone. Shape rules carry it from op to op like any other size. If the user's code reads it as a
// number, the tracer is told, and starts again with the true count, which it then guards.
namespace edgefuse::detail {

inline constexpr int64_t kLeastSymbol = int64_t{1} << 28;

/// In this scope, reading a row count adds no guard. Its code promises to use one only to compare
/// it with another, as the size of an op's result, or through row_count().
class KeepRowsSymbolic {
 public:
  /// With false, it lifts the promise again, around a call to a user's code.
  explicit KeepRowsSymbolic(bool promised = true);
  KeepRowsSymbolic(const KeepRowsSymbolic&) = delete;
  KeepRowsSymbolic& operator=(const KeepRowsSymbolic&) = delete;
  ~KeepRowsSymbolic();

 private:
  bool previous_;
};

/// Returns `rows`, which is about to become a plain number.
int64_t observed(int64_t rows);

/// A count of rows as an operand: a number, or for a symbol an int64 scalar read at run time.
Operand row_count(int64_t rows);

}  // namespace edgefuse::detail
