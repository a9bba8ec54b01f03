#pragma once

#include <edgefuse/compile/trace/trace.h>

namespace edgefuse::detail {

/// What a compilation took for granted about its call. It never looks at an argument's values.
class Guards {
 public:
  explicit Guards(const std::vector<Argument>& arguments);

  /// What differs in this call from the one that was traced, or "" if nothing does.
  std::string mismatch(const Trace& trace, const std::vector<Argument>& arguments) const;

 private:
  struct TensorKind {
    bool defined = false;
    TensorType type;
    bool requires_grad = false;
    bool has_history = false;
    bool operator==(const TensorKind&) const = default;
  };

  static TensorKind kind_of(const Tensor& tensor);
  std::string argument_mismatch(size_t position, const Argument& argument) const;

  std::vector<std::variant<TensorKind, Graph>> arguments_;
  bool grad_enabled_;
  Precision precision_;
};

/// Whether a tensor that the function closes over now has other memory, as after Module::to.
bool closure_moved(const Trace& trace);

/// The tensor that a source of the role Passed, Closure, Constant or Gradient names in this call.
Tensor source_tensor(const std::vector<Source>& sources, int source,
                     const std::vector<Argument>& arguments);

}  // namespace edgefuse::detail
