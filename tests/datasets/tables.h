#pragma once

#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/load.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {

/// Loads graphs from text, with their numbers unscaled, and keeps what the user would be told.
class Tables : public Sandbox {
 protected:
  Dataset load(const std::string& nodes, const std::string& edges) {
    detail::write_file_atomically(scratch("nodes.csv"), nodes);
    detail::write_file_atomically(scratch("edges.csv"), edges);
    struct Listener {
      explicit Listener(std::string& into) : heard(into) { ::testing::internal::CaptureStderr(); }
      ~Listener() { heard = ::testing::internal::GetCapturedStderr(); }
      std::string& heard;
    } const listener(notes);
    return load_graph(nodes.empty() ? "" : scratch("nodes.csv"), scratch("edges.csv"), options);
  }

  ::testing::AssertionResult refuses(const std::string& nodes, const std::string& edges,
                                     const std::vector<std::string>& fragments) {
    return fails_with([&] { load(nodes, edges); }, fragments);
  }

  LoadOptions options{.scale_features = false};
  std::string notes;
};

using Names = std::vector<std::string>;
using Floats = std::vector<float>;
using Integers = std::vector<int64_t>;

}  // namespace edgefuse::testing
