#pragma once

#include <optional>

#include <edgefuse/core/dims.h>
#include <edgefuse/core/memory/storage.h>
#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

struct TapeNode;
struct SparseGrad;
struct Lookup;

/// All that is known of a tensor without its data.
struct TensorType {
  Dims shape;
  DType dtype = DType::Float32;
  Device device;

  bool operator==(const TensorType&) const = default;
};

/// As in "float32[2708, 64]".
std::string to_string(const TensorType& type);
using edgefuse::to_string;  // Which the one above would hide.

/// A tensor has data in a storage, or is a literal number, or stands for a node of a trace.
struct TensorImpl {
  void set_type(TensorType other);

  TensorType type;
  Shape shape;  ///< The type's, as numbers. Empty if a size varies.

  std::shared_ptr<Storage> storage;
  Shape strides;
  int64_t offset = 0;  ///< In elements, like the strides.

  std::optional<double> literal;

  uint64_t trace = 0;  ///< Which trace, or 0.
  int node = -1;

  bool requires_grad = false;
  bool is_input_of_grad = false;  ///< Whether grad() has differentiated by it, as by positions.
  Tensor grad;
  // See core/autograd/sparse_grad.h.
  std::shared_ptr<const SparseGrad> sparse_holders;  ///< Of a table that lookup() may read.
  std::shared_ptr<const Lookup> lookup;              ///< Of the rows that it gave.
  std::shared_ptr<TapeNode> producer;                ///< Null for a leaf.
  int producer_output = 0;
  int64_t handles_on_the_tape = 0;  ///< Counted only if it has a history.
};

inline const TensorType& type_of(const Tensor& tensor) { return tensor.impl().type; }
inline const Dims& dims_of(const Tensor& tensor) { return tensor.impl().type.shape; }
inline Size rows_of(const Tensor& tensor) { return dims_of(tensor).rows(); }
inline bool is_traced(const Tensor& tensor) { return tensor.impl().trace != 0; }
inline bool same_handle(const Tensor& a, const Tensor& b) { return &a.impl() == &b.impl(); }
bool is_contiguous(const Tensor& tensor);

/// A tensor that has a type and nothing else.
Tensor placeholder(TensorType type);
/// Contiguous and uninitialised.
Tensor allocate(TensorType type);
/// A contiguous tensor that begins `offset` elements into `storage`.
Tensor view_of(std::shared_ptr<Storage> storage, int64_t offset, TensorType type);
/// Another handle to the same data, with no history.
Tensor alias(const Tensor& tensor);
/// A scalar that a pointwise kernel takes by value, and so costs no memory and no launch.
Tensor literal(double value, DType dtype, Device device);

/// The address of the first element. Throws if the tensor has no data.
std::byte* address(const Tensor& tensor);

template <class T>
T* address_as(const Tensor& tensor) {
  return reinterpret_cast<T*>(address(tensor));
}

}  // namespace edgefuse::detail
