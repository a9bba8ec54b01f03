#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

std::vector<std::string> as_names(const Array& array) {
  if (!array.tensor.defined()) return array.texts;
  std::vector<std::string> names;
  for (const int64_t number : array.tensor.to_vector<int64_t>())
    names.push_back(std::to_string(number));
  return names;
}

class Reader {
 public:
  Reader(ArraySet& arrays, const std::string& file, const LoadOptions& options)
      : arrays_(arrays), file_(file), task_(options.task), data_(dataset_read_by(options)) {
    // Our own files hold Dataset::y itself, which is how version 1 read any labels.
    if (arrays.is_saved_dataset()) data_ = dataset_read_by({.version = 1});
    if (options.columns.split == "none") data_.preprocessing.columns.split = "none";
    if (whole_number(options.columns.split)) chosen_split_ = options.columns.split;
  }

  Dataset run() {
    arrays_.has("adj_shape") || arrays_.has("shape") ? read_sparse_layout() : read_dense_layout();
    const int64_t nodes = data_.graph.num_nodes();
    const int64_t edges = data_.graph.num_edges();
    read("edge_weight", data_.edge_weight, as_edge_weights, edges);
    read("edge_attr", data_.edge_attr, as_edge_features, edges);
    if (data_.edge_attr.defined()) check_count(data_.edge_attr.size(1), "edge features");
    read_labels(arrays_.has("y") ? "y" : "labels", data_.y, nodes);
    if (arrays_.has("batch")) {
      const auto as_batch = [](const Tensor& batch, int64_t count) {
        if (batch.shape() != Shape{count})
          fail("its shape is {}, but must be [{}]", to_string(batch.shape()), count);
        const Tensor index = Relation(batch, count, "the graph of node {position}").index();
        return Membership(index, index.max(0).item<int64_t>() + 1);
      };
      read("batch", data_.batch, as_batch, nodes);
      read_labels("graph_y", data_.graph_y, data_.batch.num_graphs());
    }
    if (data_.preprocessing.columns.split != "none") {
      read_split({"train"}, data_.train);
      read_split({"val", "valid"}, data_.val);
      read_split({"test"}, data_.test);
    }

    const int64_t classes = data_.num_classes();
    if (auto names = read_names("class_names", classes, INT64_MAX))
      data_.class_names = std::move(*names);
    if (auto ids = read_names(arrays_.has("ids") ? "ids" : "node_names", nodes, nodes)) {
      data_.ids = std::make_shared<const std::vector<std::string>>(std::move(*ids));
    }
    if (arrays_.is_saved_dataset()) read_own_arrays(nodes, edges);
    return data_;
  }

 private:
  // Other files may mean anything by these names.
  void read_own_arrays(int64_t nodes, int64_t edges) {
    const auto as_vector = [](const Tensor& values, int64_t count, DType dtype) {
      if (values.shape() != Shape{count})
        fail("its shape is {}, but must be [{}]", to_string(values.shape()), count);
      return values.to(dtype);
    };
    read("node_time", data_.node_time, as_vector, nodes, DType::Float64);
    read("edge_time", data_.edge_time, as_vector, edges, DType::Float64);
    read("edge_split", data_.edge_split, as_vector, edges, DType::Int64);
    const int64_t graphs = data_.batch.num_graphs();
    if (auto ids = read_names("graph_ids", graphs, graphs))
      data_.graph_ids = std::make_shared<const std::vector<std::string>>(std::move(*ids));
  }

  // WikiCS and WebKB have a column for each of several splits.
  Tensor one_split_of(const Tensor& mask) {
    if (mask.dim() != 2 || mask.size(0) != labelled_rows(data_).second || mask.size(1) < 2)
      return mask;
    const int64_t number = whole_number(chosen_split_).value_or(0);
    if (number < 1 || number > mask.size(1))
      fail("it holds {0} splits: choose one with --split 1 to --split {0}", mask.size(1));
    data_.preprocessing.columns.split = chosen_split_;
    return mask.select(1, number - 1);
  }

  template <class Part, class Interpret, class... Args>
  void read(const std::string& name, Part& part, const Interpret& interpret, const Args&... args) {
    if (arrays_.has(name))
      part = arrays_.read(name,
                          [&](const Array& array) { return interpret(array.numbers(), args...); });
  }

  void read_labels(const std::string& name, Tensor& part, int64_t rows) {
    if (!arrays_.has(name)) return;
    part = arrays_.read(name, [&](const Array& array) {
      if (array.tensor.defined() && array.tensor.dim() == 2)
        check_count(array.tensor.size(1), "outputs");
      if (!data_.labels().defined()) labels_as_written_ = array.tensor;
      return as_labels(array, rows, task_, data_);
    });
  }

  // From a mask, or from the rows' numbers.
  void read_split(std::initializer_list<std::string> parts, Tensor& split) {
    for (const std::string& part : parts) {
      if (split.defined()) continue;
      read(part + "_mask", split, [&](const Tensor& mask) {
        return as_split(one_split_of(mask), data_, labels_as_written_);
      });
      for (const std::string& name : {part + "_idx", "idx_" + part}) {
        if (split.defined() || data_.preprocessing.version == 1) continue;
        read(name, split, [&](const Tensor& rows) {
          const Tensor mask = scatter(ones({rows.numel()}), rows.flatten(),
                                      labelled_rows(data_).second, Aggregation::Max);
          return as_split(mask, data_, labels_as_written_);
        });
      }
    }
  }

  void check_count(int64_t count, const char* things) const {
    check_count_for_bytes(count, things, arrays_.stored_bytes());
  }

  Tensor read_features(const std::string& name) {
    return arrays_.read(name, [&](const Array& array) {
      const Shape& shape = array.numbers().shape();
      for (size_t dim = 0; dim < shape.size(); ++dim)
        check_count(shape[dim], dim == 0 ? "nodes" : "features");
      return as_features(array.tensor);
    });
  }

  void read_dense_layout() {
    data_.x = read_features("x");
    data_.graph = arrays_.read("edge_index", [&](const Array& array) {
      return as_graph(array.numbers(), data_.num_nodes());
    });
  }

  void read_sparse_layout() {
    const Edges edges = arrays_.read_sparse(arrays_.has("adj_shape") ? "adj_" : "").edges();
    data_.graph = edges.graph;
    data_.edge_weight = edges.values;
    if (arrays_.has("attr_shape")) data_.x = as_features(arrays_.read_sparse("attr_").dense());
    if (arrays_.has("attr_matrix")) data_.x = read_features("attr_matrix");
    if (data_.x.defined() && data_.num_nodes() != edges.graph.num_nodes()) {
      fail("its attr has {} rows, but its adj has {}", data_.num_nodes(), edges.graph.num_nodes());
    }
  }

  // Published files often pickle these, and the graph is whole without them.
  std::optional<std::vector<std::string>> read_names(const std::string& name, int64_t least,
                                                     int64_t most) {
    if (!arrays_.has(name)) return std::nullopt;
    try {
      return arrays_.read(name, [&](const Array& array) {
        std::vector<std::string> names = as_names(array);
        if (std::ssize(names) < least || std::ssize(names) > most)
          fail("it has {} names, not {}", names.size(), least);
        return names;
      });
    } catch (const Error& error) {
      warn(fmt::format("{}: ignoring {}", file_, error.what()));
      return std::nullopt;
    }
  }

  ArraySet& arrays_;
  const std::string& file_;
  std::optional<Task> task_;
  std::string chosen_split_;
  Dataset data_;
  Tensor labels_as_written_;
};

// Training would otherwise deal a split of its own, or go without the weights.
void refuse_misnamed(const std::vector<std::string>& unread, const Dataset& data) {
  const bool lacks_a_split = data.labels().defined() && !data.train.defined() &&
                             data.preprocessing.columns.split != "none";
  for (const std::string& name : unread) {
    if (lacks_a_split && has_a_word(name, {"train", "split", "splits"})) {
      fail(
          "its array '{}' may be the split: save one as train_mask, val_mask and test_mask, or "
          "give --split none for a random one",
          name);
    }
    if (!data.edge_weight.defined() && has_a_word(name, {"edge"}) &&
        has_a_word(name, {"weight", "weights"}))
      fail("its array '{}' may be the edges' weights: name it edge_weight, or leave it out", name);
  }
}

}  // namespace

Dataset dataset_read_by(const LoadOptions& options) {
  Dataset data;
  data.preprocessing.version = options.version;
  data.preprocessing.columns.unlabelled = options.columns.unlabelled;
  return data;
}

Dataset read_arrays(ArraySet arrays, const std::string& file, const LoadOptions& options) {
  Dataset data = Reader(arrays, file, options).run();
  if (options.version > 1) refuse_misnamed(arrays.unread(), data);
  // A misspelt mask must not vanish without a word.
  if (const std::vector<std::string> unread = arrays.unread(); !unread.empty()) {
    warn(
        fmt::format("{}: ignoring {}; the usual names are x, edge_index, edge_weight, edge_attr, "
                    "y, train_mask, val_mask and test_mask",
                    file, comma_separated(unread)));
  }
  return data;
}

}  // namespace edgefuse::detail
