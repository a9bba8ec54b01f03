#pragma once

#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <zip.h>

#include <edgefuse/datasets/load.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {

using Arrays = std::map<std::string, std::string>;

template <class T = double>
std::string npy(const std::string& shape, const std::vector<T>& values,
                const std::string& type = "'<f8'") {
  const std::string header =
      fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}\n", type, shape);
  const std::string_view data(reinterpret_cast<const char*>(values.data()),
                              values.size() * sizeof(T));
  return fmt::format("\x93NUMPY\1{0}{1}{0}{2}{3}", '\0', static_cast<char>(header.size()), header,
                     data);
}

class Npz : public Sandbox {
 protected:
  /// Reads a graph of three nodes and one edge, in which `arrays` are added or replaced.
  Dataset read(Arrays arrays, const LoadOptions& options = {}) const {
    arrays.try_emplace("x", npy("3, 1", {1, 2, 3}));
    arrays.try_emplace("edge_index", npy("2, 1", {0, 1}));
    zip_t* archive = zip_open(scratch("graph.npz").c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : arrays) {
      zip_source_t* source = zip_source_buffer(archive, bytes.data(), bytes.size(), 0);
      zip_file_add(archive, (name + ".npy").c_str(), source, 0);
    }
    zip_close(archive);
    return load_dataset(scratch("graph.npz"), options);
  }

  ::testing::AssertionResult refuses(const std::string& name, const std::string& bytes,
                                     const std::string& cause) const {
    return fails_with([&] { read({{name, bytes}}); }, {"graph.npz: array '" + name + "'", cause});
  }

  ::testing::AssertionResult refuses_file(const std::string& bytes,
                                          const std::string& cause) const {
    detail::write_file_atomically(scratch("bad.npz"), bytes);
    return fails_with([&] { load_dataset(scratch("bad.npz")); }, {"bad.npz", cause});
  }
};

}  // namespace edgefuse::testing
