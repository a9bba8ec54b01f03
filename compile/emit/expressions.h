#pragma once

#include <edgefuse/compile/emit/emit.h>

namespace edgefuse::detail {

/// As generated code spells it.
std::string_view type_name(DType dtype);
std::string number_text(double number, DType dtype);
/// `a` and `b`, combined by a reducer.
std::string combined(Reducer reducer, const std::string& a, const std::string& b);

/// Spells a kernel's instructions as expressions, which are the same in C++ and in CUDA.
class Expressions {
 public:
  explicit Expressions(const KernelSpec& spec);

  /// The declarations that the expressions rely on.
  std::string preamble() const;
  /// The statement, if any is needed, that corrects `rows` from the capacity to the true count.
  std::string read_row_count() const;

  /// From now on, reads `id` by this text.
  void bind(loop::Id id, std::string text) { names_[id] = std::move(text); }
  std::string read(loop::Id id) const;
  /// What a Compute statement assigns.
  std::string definition(loop::Id id) const;
  std::string_view type_of(loop::Id id) const;
  std::string index(const loop::Index& index) const;

  std::string buffer(Value value) const;
  /// The declarations of the kernel's pointers, each followed by a comma.
  std::vector<std::string> pointer_declarations() const;
  std::string pointer_type(size_t parameter) const;

 private:
  std::string call(const loop::Instruction& instruction) const;
  std::string custom_name(const Primitive* op) const;
  std::string parameter_name(size_t parameter) const;

  const KernelSpec& spec_;
  const loop::Body& body_;
  bool wide_indices_;
  std::vector<std::string> names_;
  std::vector<const Primitive*> custom_;
};

}  // namespace edgefuse::detail
