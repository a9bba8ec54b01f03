#pragma once

#include <map>

#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Gives a program a buffer for each value, source and count, when it is first asked for.
class Buffers {
 public:
  Buffers(const Dataflow& flow, const Launches& launches, Program& program)
      : flow_(flow), launches_(launches), program_(program) {}

  int of_value(Value value);
  int of_source(int source, const TensorType& type);
  /// The int64 that holds a size's true count. If that must be worked out from counts that only the
  /// device knows, steps of this stage are added to do so.
  int of_count(const Size& size, Stage stage);
  /// Says that a step will write a domain's count: into a source, or with -1, into a new buffer.
  Step::Counted counted(const Size& domain, int source = -1);

  /// Room for a result that a kernel always writes.
  LibraryCall::Operand unread(const TensorType& type) { return {add({type}), type}; }

  TensorType count_type() const { return {{}, DType::Int64, program_.device}; }
  /// Appends a step that makes this one call.
  Step& add_call(LibraryCall call, Stage stage);

 private:
  int add(Buffer buffer);
  int combine(ScalarFn function, int a, int b, Stage stage);

  const Dataflow& flow_;
  const Launches& launches_;
  Program& program_;
  std::map<Value, int> of_values_;
  std::map<int, int> of_sources_;
  std::map<std::string, int> of_counts_;
  std::set<int> counted_domains_;
};

}  // namespace edgefuse::detail
