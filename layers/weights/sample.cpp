#include <cmath>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/layers/weights/sample.h>

namespace edgefuse::detail {

Sample read_sample(const std::filesystem::path& path) {
  const TensorFile file = read_safetensors(path);
  return concerning(path.string(), [&] {
    for (const char* name : {"x", "edge_index", "output"}) {
      if (!file.tensors.contains(name))
        fail("it has no tensor '{}'; a sample holds x, edge_index and output", name);
    }
    const auto matrix = [&](const char* name) {
      if (!file.tensors.contains(name)) return Tensor();
      const Tensor values = file.tensors.at(name).to(DType::Float32);
      if (values.dim() == 0 || values.dim() > 2 || values.numel() == 0)
        fail("its {} is {}, and not a matrix with values", name, to_string(values.shape()));
      return values.dim() == 1 ? values.unsqueeze(1) : values;
    };
    const Tensor x = matrix("x"), weights = matrix("edge_weight");
    return Sample{x, Graph(file.tensors.at("edge_index"), x.size(0)),
                  weights.defined() ? weights.flatten() : Tensor(), matrix("edge_attr"),
                  matrix("output")};
  });
}

double largest_magnitude(const Tensor& values) {
  return where(eq(values, values), abs(values), HUGE_VAL).flatten().max(0).item();
}

Tensor run_on(ConvStack& model, const Sample& sample) {
  const NoGrad no_grad;
  const bool reads_features = model.options().edge_dim > 0;
  const bool reads_weights =
      reads_edge_weights(model.architecture()) || (reads_features && !sample.edge_attr.defined());
  Tensor output = model(sample.x, sample.graph, reads_weights ? sample.edge_weight : Tensor(),
                        reads_features ? sample.edge_attr : Tensor(), {});
  if (output.shape() != sample.output.shape())
    fail("the model gives {}, but the sample's output is {}", to_string(output.shape()),
         to_string(sample.output.shape()));
  return output;
}

}  // namespace edgefuse::detail
