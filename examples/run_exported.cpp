// Runs an exported model of any inputs, with no Python.
//
//     run_exported MODEL.safetensors [INPUTS.safetensors OUTPUTS.safetensors]
//
// With no inputs, it takes the model's own sample and prints the error.

#include <iostream>

#include <edgefuse/serving.h>

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 4)
    throw ef::Error("give a model, and perhaps files of inputs and outputs");
  const ef::Device device = ef::Device::best();
  ef::ExportedModel model(argv[1]);
  model.to(device);
  auto fast = ef::compile(model, {.dynamic = ef::Dynamic::On});

  ef::TensorDict inputs = argc == 4 ? ef::read_safetensors(argv[2]).tensors : model.sample_inputs();
  for (auto& [name, input] : inputs) input = input.to(device);
  const ef::TensorDict outputs = fast(inputs);
  if (argc == 4) {
    ef::write_safetensors(argv[3], {outputs});
    return 0;
  }
  const double error = model.sample_error(outputs);
  std::cout << "off by " << error << " of the largest output\n";
  return error < 1e-4 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
