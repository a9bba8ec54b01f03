#pragma once

#include <edgefuse/compile/emit/emit.h>

namespace edgefuse::detail {

/// As generated code spells it.
std::string_view type_name(DType dtype);
std::string number_text(double number, DType dtype);
std::string pointer_type(const Parameter& parameter);
/// What `value` would be after it has been stored as `dtype`.
std::string rounded(const std::string& value, DType dtype);
/// `a` and `b`, combined by a reducer.
std::string combined(Reducer reducer, const std::string& a, const std::string& b);

/// What all kernels' expressions rely on.
std::string preamble(std::span<const KernelSpec> kernels);

/// Spells a kernel's instructions as expressions, which are the same in C++ and in CUDA.
class Expressions {
 public:
  explicit Expressions(const KernelSpec& spec);

  /// What this kernel's expressions rely on, after the preamble.
  std::string declarations() const;
  /// From now on, reads `id` by this text.
  void bind(loop::Id id, std::string text) { names_[id] = std::move(text); }
  std::string read(loop::Id id) const;
  /// What a Compute statement assigns.
  std::string definition(loop::Id id) const;
  std::string_view type_of(loop::Id id) const;
  std::string index(const loop::Index& index) const;

  std::string buffer(Value value) const;
  bool is_constant(Value value) const;
  /// From now on, spells the present row's and channel's element of a held value so.
  void hold(Value value, std::string element) { held_[value] = std::move(element); }
  bool holds(Value value) const { return held_.contains(value); }
  std::string element(Value buffer, const loop::Index& at) const;
  std::string parameter_name(size_t parameter) const;
  /// `value` as the buffer stores it.
  std::string stored(Value buffer, const std::string& value) const;
  /// The declarations of the kernel's pointers and numbers, each followed by a comma.
  std::vector<std::string> parameter_declarations() const;

  /// From now on, this dropout factor is known not to be 0.
  void take_as_kept(std::optional<loop::Id> factor) { kept_ = factor; }

 private:
  std::string call(const loop::Instruction& instruction) const;

  size_t parameter_of(Value value) const;

  const KernelSpec& spec_;
  const loop::Body& body_;

  std::optional<loop::Id> kept_;
  std::vector<std::string> names_;
  std::map<Value, std::string> held_;
};

}  // namespace edgefuse::detail
