#include <utility>

#include <edgefuse/core/autograd/undo_writes.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

thread_local UndoWrites* innermost_undo = nullptr;

}  // namespace

UndoWrites::UndoWrites() : outer_(std::exchange(innermost_undo, this)) {}

UndoWrites::~UndoWrites() {
  innermost_undo = outer_;
  for (; !writes_.empty(); writes_.pop_back()) {
    const Write& write = writes_.back();
    copy_into(write.target, write.contents);
    write.target.impl().storage->version = write.version;
  }
}

void UndoWrites::before_write(const Tensor& target) {
  if (innermost_undo == nullptr) return;
  const Tensor data = alias(target);
  innermost_undo->writes_.push_back({data, data.clone(), data.impl().storage->version});
}

}  // namespace edgefuse::detail
