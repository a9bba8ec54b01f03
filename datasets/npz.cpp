#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/text.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/formats/zip_archive.h>
#include <edgefuse/datasets/npz.h>

namespace edgefuse {
namespace {

constexpr std::array<std::string_view, 6> kKnownArrays = {"x",          "edge_index", "y",
                                                          "train_mask", "val_mask",   "test_mask"};
constexpr double kMostClasses = 1e7;

/// The named arrays of an .npz file.
class Npz {
 public:
  explicit Npz(const std::filesystem::path& path) : archive_(path), members_(archive_.names()) {}

  bool has(const std::string& name) const {
    return std::ranges::count(members_, name + kSuffix) > 0;
  }

  /// What `interpret` makes of an array. Its errors name the array.
  template <class Interpret>
  auto read(const std::string& name, const Interpret& interpret) const {
    if (!has(name)) {
      const std::string others = detail::comma_separated(unknown_members());
      fail("it has no array '{}'{}", name, others.empty() ? "" : ", but has " + others);
    }
    return detail::concerning("array '" + name + "'", [&] { return interpret(decode(name)); });
  }

  std::vector<std::string> unknown_members() const {
    std::vector<std::string> unknown;
    for (const std::string& member : members_) {
      const bool is_array = member.ends_with(kSuffix);
      const std::string name = is_array ? member.substr(0, member.rfind(kSuffix)) : member;
      if (!is_array || std::ranges::count(kKnownArrays, name) == 0) {
        unknown.push_back(detail::printable(name));
      }
    }
    return unknown;
  }

 private:
  static constexpr const char* kSuffix = ".npy";

  Tensor decode(const std::string& name) const {
    detail::ZipMember member = archive_.open(name + kSuffix);
    return detail::decode_npy(member.size(), [&](std::span<char> buffer) { member.read(buffer); });
  }

  detail::ZipArchive archive_;
  std::vector<std::string> members_;
};

Tensor as_features(const Tensor& array) {
  if (array.dim() < 1 || array.dim() > 2 || array.numel() == 0) {
    fail("its shape is {}, but must be [nodes, features], not empty", to_string(array.shape()));
  }
  const Tensor x = (array.dim() == 1 ? array.unsqueeze(1) : array).to(DType::Float32).contiguous();
  const std::span values(x.data<float>(), x.numel());
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    const int64_t position = bad - values.begin();
    fail("feature {} of node {} is {} in float32, but must be finite", position % x.size(1),
         position / x.size(1), *bad);
  }
  return x;
}

Graph as_graph(Tensor array, int64_t nodes) {
  if (array.numel() == 0) return {empty({2, 0}, {.dtype = DType::Int64}), nodes};
  if (array.dim() != 2 || (array.size(0) != 2 && array.size(1) != 2)) {
    fail("its shape is {}, but must be [2, edges]", to_string(array.shape()));
  }
  if (array.size(0) != 2) array = array.transpose().contiguous();
  if (is_floating(array.dtype())) {  // As numpy.loadtxt gives.
    const std::vector<double> endpoints = array.to_vector<double>();
    for (int64_t i = 0; i < std::ssize(endpoints); ++i) {
      const double node = endpoints[i];
      if (node != std::floor(node) || node < 0 || node >= static_cast<double>(nodes)) {
        fail("edge {} has the endpoint {}, but the nodes are 0 to {}", i % array.size(1), node,
             nodes - 1);
      }
    }
    array = array.to(DType::Int64);
  }
  return {array, nodes};
}

std::vector<double> one_for_each_node(const Tensor& array, int64_t nodes) {
  if (array.shape() != Shape{nodes} && array.shape() != Shape{nodes, 1}) {
    fail("its shape is {}, but must be [{}]: one value for each row of x", to_string(array.shape()),
         nodes);
  }
  return array.to_vector<double>();
}

Tensor as_labels(const Tensor& array, int64_t nodes) {
  std::vector<int64_t> labels;
  for (const double label : one_for_each_node(array, nodes)) {
    if (!std::isnan(label) && (label != std::floor(label) || label >= kMostClasses)) {
      fail("the label of node {} is {}, but classes must be numbered 0, 1, 2 and so on",
           labels.size(), label);
    }
    labels.push_back(label >= 0 ? static_cast<int64_t>(label) : -1);
  }
  return tensor(labels);
}

Tensor as_split(const Tensor& array, int64_t nodes, const Tensor& y) {
  const std::vector<double> mask = one_for_each_node(array, nodes);
  const int64_t* labels = y.defined() ? y.data<int64_t>() : nullptr;
  std::vector<int64_t> members;
  for (int64_t node = 0; node < nodes; ++node) {
    if (mask[node] == 0) continue;
    if (mask[node] != 1) fail("it is {} at node {}, but a mask holds 0 and 1", mask[node], node);
    if (labels != nullptr && labels[node] < 0) fail("it selects node {}, which has no label", node);
    members.push_back(node);
  }
  return tensor(members);
}

Dataset read_arrays(const Npz& npz) {
  Dataset data{.x = npz.read("x", as_features)};
  const int64_t nodes = data.num_nodes();
  data.graph = npz.read("edge_index", [&](const Tensor& array) { return as_graph(array, nodes); });
  if (npz.has("y")) {
    data.y = npz.read("y", [&](const Tensor& array) { return as_labels(array, nodes); });
  }
  const auto split = [&](const std::string& name) {
    if (!npz.has(name)) return empty({0}, {.dtype = DType::Int64});
    return npz.read(name, [&](const Tensor& array) { return as_split(array, nodes, data.y); });
  };
  data.train = split("train_mask");
  data.val = split("val_mask");
  data.test = split("test_mask");
  return data;
}

}  // namespace

Dataset read_npz(const std::filesystem::path& path) {
  return detail::concerning(path.string(), [&] {
    const Npz npz(path);
    Dataset data = read_arrays(npz);
    data.name = path.stem().string();
    // A misspelt mask, or edge weights, must not vanish without a word.
    if (const auto unknown = npz.unknown_members(); !unknown.empty()) {
      detail::warn(fmt::format("{}: ignoring {}; only {} are read", path.string(),
                               detail::comma_separated(unknown),
                               detail::comma_separated(kKnownArrays)));
    }
    return data;
  });
}

}  // namespace edgefuse
