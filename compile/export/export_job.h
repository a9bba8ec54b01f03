#pragma once

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/export_model.h>

namespace edgefuse::detail {

/// What the C++ and Python ways to export share.
struct ExportJob {
  Body body;
  std::vector<Argument> example;  ///< No more than one is a graph, whose nodes are a tensor's rows.
  std::vector<std::string> input_names, output_names;
  std::vector<Tensor> expected;      ///< What the original gives for the example.
  std::vector<NamedTensor> weights;  ///< Only to name those that the body reads.
  CompileOptions options;
};

/// Writes nothing unless the saved program gives what is expected.
void export_to(const ExportJob& job, const std::filesystem::path& path);

}  // namespace edgefuse::detail
