#include <algorithm>
#include <charconv>
#include <cmath>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/export/replay.h>
#include <edgefuse/core/export/saved_sizes.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/nearby.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {
namespace {

struct ScalarFunction {
  std::string_view name;
  ScalarFn function;
  size_t arity;
  TypeFamily family;
};

#define EDGEFUSE_ROW(Id, name, arity, family) {#name, ScalarFn::Id, arity, TypeFamily::family},
constexpr ScalarFunction kFunctions[] = {EDGEFUSE_SCALAR_FUNCTIONS(EDGEFUSE_ROW)};
#undef EDGEFUSE_ROW

void expect(bool holds) {
  if (!holds) fail("its inputs or attributes do not suit it");
}

DType dtype_named(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(DType::Float64); ++number) {
    if (to_string(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  fail("{} is no dtype", in_quotes(name));
}

Reducer reducer_named(const std::string& name) {
  for (int number = 0; number <= static_cast<int>(Reducer::ArgMin); ++number) {
    const Attributes one{.reducer = static_cast<Reducer>(number)};
    if (op_name(prim::kReduce, one) == name) return one.reducer;
  }
  fail("{} is no reduction", in_quotes(name));
}

double number_in(const std::string& text) {
  double value = 0;
  expect(std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc());
  return value;
}

bool is_in(TypeFamily family, DType dtype) {
  if (family == TypeFamily::Floats) return is_floating(dtype);
  return family == TypeFamily::Any || (family == TypeFamily::Bools) == (dtype == DType::Bool);
}

class Replay {
 public:
  Replay(const SavedProgram& program, const ReplayInputs& given)
      : program_(program),
        given_(given),
        sizes_(given.most_elements),
        values_(program.ops.size()) {}

  std::map<std::string, Tensor> run() {
    take_inputs();
    std::vector<size_t> last_use(values_.size());
    for (size_t number = 0; number < values_.size(); ++number) {
      for (const int64_t input : program_.ops[number].inputs) last_use[input] = number;
    }
    for (const auto& [name, number] : program_.outputs) last_use[number] = values_.size();

    for (size_t number = 0; number < values_.size(); ++number) {
      step_ = &program_.ops[number];
      if (is_an_input(*step_)) continue;
      // Its own message says what is wrong with the caller's data.
      values_[number] = step_->op == "require"
                            ? check()
                            : concerning(fmt::format("step {}, {}", number, in_quotes(step_->op)),
                                         [&] { return result(); });
      for (const int64_t input : step_->inputs) {
        if (last_use[input] == number) values_[input] = {};
      }
    }
    std::map<std::string, Tensor> outputs;
    for (const auto& [name, number] : program_.outputs) {
      expect(values_[number].tensor.defined());
      outputs[name] = values_[number].tensor.clone();  // It may be a weight, or an input.
    }
    return outputs;
  }

 private:
  struct Value {
    Value() = default;
    Value(Tensor first, std::optional<Size> rows = {})  // NOLINT(google-explicit-constructor)
        : tensor(std::move(first)), names_rows(std::move(rows)) {}

    Tensor tensor;
    std::optional<Size> names_rows;  ///< If it is an int32 vector that is known to be below this.
    std::vector<std::pair<Tensor, std::optional<Size>>> other_results;
    std::map<std::string, Tensor> checked;  ///< As an index, by the rows that it was checked for.
  };

  Tensor tensor_given(const SavedOp& input) const {
    if (given_.graph != nullptr && input.text == "edge_index") return given_.graph->edge_index();
    if (!given_.tensors.contains(input.text) || !given_.tensors.at(input.text).defined())
      fail("the model needs the input {}", in_quotes(input.text));
    return given_.tensors.at(input.text);
  }

  bool is_the_graph(const SavedOp& input) const {
    return input.op == "graph" && given_.graph != nullptr && input.text == "edge_index";
  }

  // A graph's sizes are its nodes, then 2 and its edges.
  void take_inputs() {
    std::map<size_t, Dims> shapes;
    for (size_t number = 0; number < values_.size(); ++number) {
      const SavedOp& input = program_.ops[number];
      if (!is_an_input(input)) continue;
      expect(input.op != "graph" || input.sizes.size() == 3);
      if (!is_the_graph(input)) values_[number].tensor = tensor_given(input);
      const Tensor& tensor =
          is_the_graph(input) ? given_.graph->targets().index() : values_[number].tensor;
      const Dims& shape = shapes[number] =
          is_the_graph(input) ? Dims{2, rows_of(tensor)} : dims_of(tensor);
      for (size_t i = 1; i <= std::min(shape.size(), input.sizes.size()); ++i)
        sizes_.learn(input.sizes[input.sizes.size() - i], shape[shape.size() - i]);
      device_ = tensor.device();
    }
    for (const auto& [number, shape] : shapes) values_[number] = input(number, shape);
    for (const SavedSize& size : program_.not_zero) {
      if (is_zero(sizes_.value_of(size)))
        fail(
            "the model asked whether a size is 0, or whether two are equal, and was exported for "
            "the answer no: these inputs need it exported on an example like them");
    }
  }

  Value input(size_t number, const Dims& shape) {
    const SavedOp& saved = program_.ops[number];
    const bool is_a_graph = saved.op == "graph";
    const int64_t first = is_a_graph ? 1 : 0;
    if (std::ssize(saved.sizes) - first != std::ssize(shape))
      fail("the input {} must have {} dimensions, but is {}", in_quotes(saved.text),
           std::ssize(saved.sizes) - first, to_string(shape));
    const Dims wanted = sizes_(std::vector(saved.sizes.begin() + first, saved.sizes.end()));
    if (!same_shape(shape, wanted))
      fail("the input {} must be {}, but is {}", in_quotes(saved.text), to_string(wanted),
           to_string(shape));
    const Tensor& tensor = values_[number].tensor;
    if (is_a_graph) {
      const Size nodes = sizes_(saved.sizes[0]);
      const Graph graph = is_the_graph(saved) ? *given_.graph : Graph(tensor, nodes);
      if (graph.bipartite() || !same_size(graph.targets().segment_rows(), nodes))
        fail("the graph must have one set of {} nodes", to_string(nodes));
      Value ends(graph.sources().index(), nodes);
      ends.other_results = {{graph.targets().index(), nodes}};
      return ends;
    }
    const DType dtype = dtype_named(saved.dtype);
    if (tensor.dtype() != dtype && !(tensor.dtype() == DType::Int32 && dtype == DType::Int64))
      fail("the input {} must be {}, but is {}", in_quotes(saved.text), to_string(dtype),
           to_string(tensor.dtype()));
    return tensor.to(dtype);
  }

  // The parts of the present step.
  const Tensor& in(size_t i) const {
    expect(i < step_->inputs.size() && values_[step_->inputs[i]].tensor.defined());
    return values_[step_->inputs[i]].tensor;
  }
  const Tensor& numbers_in(size_t i) const {
    expect(in(i).dtype() != DType::Bool);
    return in(i);
  }
  Inputs all_inputs() const {
    Inputs inputs;
    for (size_t i = 0; i < step_->inputs.size(); ++i) inputs.push_back(in(i));
    return inputs;
  }
  int64_t number(size_t i) const {
    expect(i < step_->numbers.size());
    return step_->numbers[i];
  }
  bool flag(size_t i) const { return number(i) != 0; }
  int64_t dim(size_t i) const {
    expect(number(i) >= 0 && number(i) < in(0).dim());
    return number(i);
  }
  Size size(size_t i) const {
    expect(i < step_->sizes.size());
    return sizes_(step_->sizes[i]);
  }

  // Eager kernels also need an index that nothing can write to, which a Relation makes.
  Tensor index(size_t i, const Size& rows) {
    const Tensor& given = in(i);
    Value& value = values_[step_->inputs[i]];
    if (is_traced(given) && value.names_rows == rows) return given;
    Tensor& checked = value.checked[rows.name()];
    if (!checked.defined())
      checked = Relation(given, rows, "the index at position {position}").index();
    return checked;
  }
  Tensor index_of_each_row(const Size& segments) {
    expect(in(0).dim() > 0 && same_size(rows_of(in(0)), rows_of(in(1))));
    return index(1, segments);
  }

  Tensor run(const Primitive& op, const Inputs& inputs, const Attributes& attributes = {}) const {
    const Size elements = op.infer({op, inputs, attributes}).shape.numel();
    if (!elements.varies() && elements.fixed() > given_.most_elements)
      fail("its result would have {} elements; the limit is {}", elements.fixed(),
           given_.most_elements);
    return apply(op, inputs, attributes);
  }

  Value result() {
    for (const auto kind : {&Replay::source, &Replay::pointwise, &Replay::rearranged,
                            &Replay::along_a_dimension, &Replay::product}) {
      if (Tensor made = (this->*kind)(); made.defined()) return made;
    }
    return on_indices();
  }

  // Each of these gives an undefined tensor for an op of another kind.

  Tensor source() {
    const std::string& op = step_->op;
    if (op == "weight") {
      if (!given_.weights.contains(step_->text))
        fail("there is no tensor {}", in_quotes(step_->text));
      return given_.weights.at(step_->text).to(dtype_named(step_->dtype));
    }
    if (op == "full") {
      const DType dtype = dtype_named(step_->dtype);
      const double value = number_in(step_->text);
      expect(is_floating(dtype) || std::abs(value) <= (dtype == DType::Int64 ? 0x1p63 : 0x1p31));
      return run(
          prim::kFull, {},
          {.shape = sizes_(step_->sizes), .dtype = dtype, .device = device_, .value = value});
    }
    if (op == "iota") return positions(size(0), device_);
    if (op != "count") return {};
    const Operand count = row_count(size(0));
    return count.is_number ? full({}, count.number, {DType::Int64, device_}) : count.tensor;
  }

  Tensor pointwise() {
    if (step_->op == "cast") return in(0).to(dtype_named(step_->dtype));
    const auto* found = std::ranges::find(kFunctions, step_->op, &ScalarFunction::name);
    if (found == std::end(kFunctions)) return {};
    const Inputs inputs = all_inputs();
    expect(inputs.size() == found->arity && is_in(found->family, inputs.back().dtype()));
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_a_condition = i == 0 && found->function == ScalarFn::Where;
      expect(inputs[i].dtype() == (is_a_condition ? DType::Bool : inputs.back().dtype()));
    }
    return run(prim::pointwise(found->function), inputs);
  }

  Tensor rearranged() {
    const std::string& op = step_->op;
    if (op == "reshape") return run(prim::kReshape, {in(0)}, {.shape = sizes_(step_->sizes)});
    if (op == "expand") return run(prim::kExpand, {in(0)}, {.shape = sizes_(step_->sizes)});
    if (op == "transpose") return in(0).transpose(dim(0), dim(1));
    if (op == "slice") {
      SavedSizes::not_negative(dims_of(in(0))[dim(0)] - size(0) - size(1));
      return sliced(in(0), dim(0), size(0), size(1));
    }
    if (op != "cat") return {};
    for (const Tensor& part : all_inputs()) expect(part.dtype() == in(0).dtype());
    return run(prim::kConcat, all_inputs(), {.dim = dim(0)});
  }

  Tensor along_a_dimension() {
    const std::string& op = step_->op;
    if (op == "reduce")
      return run(prim::kReduce, {numbers_in(0)},
                 {.dim = dim(0), .reducer = reducer_named(step_->text)});
    if (op == "cumsum" || op == "argsort")
      return run(op == "cumsum" ? prim::kScan : prim::kSort, {numbers_in(0)},
                 {.dim = dim(0), .reverses = flag(1)});
    return op == "searchsorted" ? searchsorted(in(0), in(1), flag(0)) : Tensor();
  }

  Tensor product() {
    const std::string& op = step_->op;
    if (op == "grouped_matmul") {
      expect(in(1).dim() == 3);
      return grouped_matmul(in(0), flag(1) ? in(1).transpose(1, 2) : in(1),
                            Relation(in(2), rows_of(in(1))));
    }
    if (op != "matmul" && op != "batched_matmul") return {};
    const int64_t dims = in(0).dim();
    expect(op == "matmul" ? in(1).dim() == 2 && (flag(0) ? dims == 2 : dims >= 2)
                          : in(1).dim() == dims && dims > 2);
    return run(op == "matmul" ? prim::kMatmul : prim::kBatchedMatmul, {in(0), in(1)},
               {.transpose_a = flag(0), .transpose_b = flag(1)});
  }

  Value on_indices() {
    const std::string& op = step_->op;
    if (op == "gather") {
      expect(in(0).dim() > 0);
      return {run(prim::kGather, {in(0), index(1, rows_of(in(0)))}),
              values_[step_->inputs[0]].names_rows};
    }
    if (op == "segment")
      return run(prim::kSegment, {numbers_in(0), index_of_each_row(size(0))},
                 {.segments = size(0), .reducer = reducer_named(step_->text)});
    if (op == "segment_softmax") {
      expect(is_floating(in(0).dtype()) &&
             size(0).now().value_or(0) <=
                 given_.most_elements / std::max<int64_t>(dims_of(in(0)).width(), 1));
      return run(prim::kSegmentSoftmax, {in(0), index_of_each_row(size(0))}, {.segments = size(0)});
    }
    if (op == "nonzero") {
      expect(in(0).dim() == 1);
      const Tensor rows = marked_rows(in(0).to(DType::Bool));
      sizes_.learn({{1, number(0)}}, rows_of(rows));
      return {rows, rows_of(in(0))};
    }
    if (op == "edit_loops") return with_edited_loops();
    if (op == "neighbors") return neighbors();
    if (op == "csr") {
      const Csr csr = csr_of(index(0, size(0)), size(0));
      Value order(csr.permutation, rows_of(in(0)));
      order.other_results = {{csr.row_pointers, std::nullopt}};
      return order;
    }
    if (op != "result") fail("this edgefuse has no such op");
    in(0);
    const auto& others = values_[step_->inputs[0]].other_results;
    expect(number(0) >= 1 && number(0) <= std::ssize(others));
    return {others[number(0) - 1].first, others[number(0) - 1].second};
  }

  Value with_edited_loops() {
    const Size nodes = size(0);
    const Inputs ends{index(0, nodes), index_of_each_row(nodes)};
    const Size most = flag(1) ? rows_of(ends[0]) + nodes : rows_of(ends[0]);
    expect(most.now().value_or(0) < INT32_MAX);
    const Inputs made = apply_all(
        prim::kEditLoops, ends,
        {.length = most, .segments = nodes, .drops_loops = flag(0), .adds_loops = flag(1)});
    sizes_.learn({{1, number(2)}}, rows_of(made[0]));
    Value edges(made[0], nodes);
    edges.other_results = {{made[1], nodes}, {made[2], std::nullopt}};
    return edges;
  }

  // Its text is the radius, and then the error for too little room.
  Value neighbors() {
    const std::string& text = step_->text;
    const auto batch =
        step_->inputs.size() > 2 ? std::optional(Relation(in(2), size(0))) : std::nullopt;
    expect(in(0).dim() == 2 && text.find(' ') < text.size() - 1 &&
           size(0).now().value_or(0) <= given_.most_elements / 64);
    const Inputs made = find_neighbors(in(0), in(1), batch,
                                       {.radius = number_in(text),
                                        .most = number(0),
                                        .loop = flag(1),
                                        .room = size(1),
                                        .if_full = on_one_line(text.substr(text.find(' ') + 1)),
                                        .most_edges = given_.most_elements});
    sizes_.learn({{1, number(2)}}, rows_of(made[0]));
    Value edges(made[0], rows_of(in(0)));
    edges.other_results = {{made[1], rows_of(in(0))}, {made[2], std::nullopt}};
    return edges;
  }

  Value check() const {
    require(in(0), in(1), on_one_line(step_->text));
    return {};
  }

  const SavedProgram& program_;
  const ReplayInputs& given_;
  SavedSizes sizes_;
  std::vector<Value> values_;
  Device device_;
  const SavedOp* step_ = nullptr;
};

}  // namespace

std::map<std::string, Tensor> replay(const SavedProgram& program, const ReplayInputs& given) {
  const NoGrad no_grad;
  return Replay(program, given).run();
}

}  // namespace edgefuse::detail
