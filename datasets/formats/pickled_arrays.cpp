#include <algorithm>
#include <array>
#include <string>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/array.h>
#include <edgefuse/datasets/formats/pickle.h>
#include <edgefuse/datasets/formats/pickled_arrays.h>
#include <edgefuse/datasets/formats/sparse_matrix.h>

namespace edgefuse::detail {
namespace {

constexpr std::string_view kArray = "NumPy array";
constexpr std::string_view kBufferArray = "NumPy array from a buffer";
constexpr std::string_view kScalar = "NumPy scalar";
constexpr std::string_view kDtype = "NumPy dtype";
constexpr std::string_view kCsr = "SciPy CSR matrix";
constexpr std::string_view kLatin1Bytes = "byte string";
constexpr std::string_view kEmptyBytes = "empty byte string";

// Python 3, NumPy 2 and SciPy 1.8 each moved some of these.
constexpr auto kClasses = std::to_array<PickleClass>({
    {"numpy.core.multiarray._reconstruct", kArray},
    {"numpy._core.multiarray._reconstruct", kArray},
    {"numpy.core.numeric._frombuffer", kBufferArray},
    {"numpy._core.numeric._frombuffer", kBufferArray},
    {"numpy.core.multiarray.scalar", kScalar},
    {"numpy._core.multiarray.scalar", kScalar},
    {"numpy.dtype", kDtype},
    {"numpy.ndarray", "ndarray"},
    {"numpy.matrix", "matrix"},
    {"numpy.matrixlib.defmatrix.matrix", "matrix"},
    {"scipy.sparse.csr.csr_matrix", kCsr},
    {"scipy.sparse._csr.csr_matrix", kCsr},
    {"scipy.sparse._csr.csr_array", kCsr},
    {"collections.defaultdict", kPickledDict},
    {"collections.OrderedDict", kPickledDict},
    {"__builtin__.list", "list"},
    {"builtins.list", "list"},
    {"_codecs.encode", kLatin1Bytes},
    {"__builtin__.bytes", kEmptyBytes},
    {"builtins.bytes", kEmptyBytes},
});

/// Protocol 2 has no bytes, so Python 3 writes each byte there as the character of that number.
std::string latin1_from_utf8(std::string_view text) {
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned code = static_cast<uint8_t>(text[i]);
    if (code >= 0x80) {
      if ((code & 0xfeU) != 0xc2 || ++i == text.size()) fail("a byte string is not in Latin-1");
      code = (code & 0x03U) << 6U | (static_cast<uint8_t>(text[i]) & 0x3fU);
    }
    bytes.push_back(static_cast<char>(code));
  }
  return bytes;
}

Tensor decode(const PickleValue& dtype, const Shape& shape, bool fortran_order,
              const PickleValue& data) {
  if (!dtype.is_instance(kDtype)) dtype.is_not("a NumPy dtype");
  const std::string type =
      std::string(dtype.given_state().at(1).text).append(dtype.arguments->at(0).text);

  std::string converted;
  std::string_view bytes;
  if (data.is_instance(kLatin1Bytes)) {
    converted = latin1_from_utf8(data.arguments->at(0).text);
    bytes = converted;
  } else if (data.kind == PickleValue::Kind::Bytes) {
    bytes = data.text;
  } else if (!data.is_instance(kEmptyBytes)) {
    data.is_not("the bytes of an array of numbers");
  }
  return decode_array({type, shape, fortran_order}, bytes.size(), [&](std::span<char> buffer) {
    bytes.remove_prefix(bytes.copy(buffer.data(), buffer.size()));
  });
}

int64_t to_integer(const PickleValue& value) {
  if (!value.is_instance(kScalar)) return value.as_integer();
  const Tensor scalar = decode(value.arguments->at(0), {1}, false, value.arguments->at(1));
  if (!is_integer(scalar.dtype())) fail("expected an integer, but found {}", scalar.item());
  return scalar.item<int64_t>();
}

std::vector<int64_t> to_integers(const PickleValue& sequence) {
  std::vector<int64_t> integers;
  for (const PickleValue* item : sequence.as_sequence()) integers.push_back(to_integer(*item));
  return integers;
}

Tensor to_array(const PickleValue& value) {
  if (value.is_instance(kBufferArray)) {
    const PickleValue& call = *value.arguments;  // (data, dtype, shape, order)
    return decode(call.at(1), to_integers(call.at(2)), call.at(3).text == "F", call.at(0));
  }
  if (!value.is_instance(kArray)) value.is_not("a NumPy array or a SciPy CSR matrix");
  const PickleValue& state = value.given_state();  // (version, shape, dtype, is Fortran, data)
  return decode(state.at(2), to_integers(state.at(1)), state.at(3).as_integer() != 0, state.at(4));
}

std::vector<int64_t> to_indices(const PickleValue& value) {
  const Tensor array = to_array(value);
  if (!is_integer(array.dtype()))
    fail("a sparse matrix's indices are {}", to_string(array.dtype()));
  return array.to_vector<int64_t>();
}

Tensor dense_from_csr(const PickleValue& fields) {
  const int64_t rows = to_integer(fields.at("_shape").at(0));
  const int64_t columns = to_integer(fields.at("_shape").at(1));
  check_dense_size(rows, columns);
  const std::vector<int64_t> starts = to_indices(fields.at("indptr"));
  const std::vector<int64_t> indices = to_indices(fields.at("indices"));
  const std::vector<float> values = to_array(fields.at("data")).to_vector<float>();
  if (std::ssize(starts) != rows + 1 || starts.front() != 0 || !std::ranges::is_sorted(starts) ||
      starts.back() > std::ssize(indices) || indices.size() != values.size()) {
    fail("the sparse matrix is damaged: its indptr does not fit {} rows, {} indices and {} values",
         rows, indices.size(), values.size());
  }

  SparseMatrix matrix(rows, columns);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      const int64_t column = indices[entry];
      if (column < 0 || column >= columns) {
        fail("row {} of the sparse matrix names column {} of {}", row, column, columns);
      }
      matrix.add(row, column, values[entry]);
    }
  }
  return matrix.dense();
}

}  // namespace

void check_dense_size(int64_t rows, int64_t columns) {
  constexpr int64_t kMostElements = 268'435'456;
  if (rows < 0 || columns < 1 || std::max<int64_t>(rows, 1) > kMostElements / columns) {
    fail("a matrix of {} by {} is outside the limits: at least one column, at most 2^28 elements",
         rows, columns);
  }
}

std::span<const PickleClass> numpy_pickle_classes() { return kClasses; }

Tensor pickled_array(const PickleValue& value) {
  return value.kind == PickleValue::Kind::Sequence ? tensor(to_integers(value)) : to_array(value);
}

Tensor unpickle_matrix(std::string_view bytes) {
  const Pickle pickle(bytes, kClasses);
  if (pickle.root().is_instance(kCsr)) return dense_from_csr(pickle.root().given_state());
  const Tensor array = to_array(pickle.root());
  if (array.dim() != 2) fail("expected a matrix, but found shape {}", to_string(array.shape()));
  check_dense_size(array.size(0), array.size(1));
  return array.to(DType::Float32);
}

std::vector<Neighbours> unpickle_neighbours(std::string_view bytes) {
  const Pickle pickle(bytes, kClasses);
  const auto entries = pickle.root().as_dict();
  std::vector<Neighbours> lists;
  int64_t total = 0;
  for (size_t i = 0; i < entries.size(); i += 2) {
    lists.push_back({to_integer(*entries[i]), to_integers(*entries[i + 1])});
    // Many keys can share one long list, so the pickle's own limit does not bound this.
    total += std::ssize(lists.back().others);
    if (total > kMostPickleInstructions) {
      fail("it lists more than {} neighbours, which is the limit", kMostPickleInstructions);
    }
  }
  return lists;
}

}  // namespace edgefuse::detail
