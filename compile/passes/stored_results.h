#pragma once

#include <map>

#include <edgefuse/compile/ir/builder.h>

namespace edgefuse::detail {

/// Lets an activation's gradient read what the next layer keeps in memory anyway: the activation's
/// result, even after dropout. Neither the activation's input nor any mask then has to be kept.
/// Where dropout has erased a value, the gradient is 0 whatever the value was.
class StoredResults {
 public:
  explicit StoredResults(Builder& builder) : builder_(builder) {}

  /// Records that a gradient flows from `user` to `value`, and whether it is the first to.
  void note_use(Value value, Value user, bool first);
  /// Replaces what the gradient rule of `value` will read, if it can. Its users must be noted.
  void substitute(Value value, Inputs& inputs, Tensor& out) const;

 private:
  struct Use {
    std::optional<Value> only_user;
    bool stored = false;
  };
  Use use_of(Value value) const;

  Builder& builder_;
  std::map<Value, Use> uses_;
};

}  // namespace edgefuse::detail
