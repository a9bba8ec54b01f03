#pragma once

#include <cstdint>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// When it ends, takes back all that this thread's assign() calls wrote during its life.
class UndoWrites {
 public:
  UndoWrites();
  UndoWrites(const UndoWrites&) = delete;
  UndoWrites& operator=(const UndoWrites&) = delete;
  ~UndoWrites();

  /// Keeps the contents of `target`, if this thread has such a scope.
  static void before_write(const Tensor& target);

 private:
  struct Write {
    Tensor target, contents;
    uint64_t version = 0;
  };

  UndoWrites* outer_;
  std::vector<Write> writes_;
};

}  // namespace edgefuse::detail
