#include <filesystem>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>

#include "commands.h"

namespace edgefuse::cli {

void check_outputs(const std::vector<std::string>& files, const Arguments& arguments) {
  namespace fs = std::filesystem;
  const DataFlags& data = arguments.data;
  const TrainedFlags& trained = arguments.trained;
  std::vector<std::string> taken{data.dataset,       data.nodes,      data.edges,
                                 trained.checkpoint, trained.weights, trained.pairs};
  if (data.options.columns.label.size() == 1) taken.push_back(data.options.columns.label.front());
  std::error_code ignored;
  std::erase_if(taken,
                [&](const std::string& input) { return !fs::is_regular_file(input, ignored); });
  for (const std::string& file : files) {
    if (file.empty()) continue;
    detail::check_writable(file);
    for (const std::string& other : taken) {
      if (fs::weakly_canonical(fs::absolute(file), ignored) ==
          fs::weakly_canonical(fs::absolute(other), ignored)) {
        fail("cannot write {}: this command reads it, or writes something else there", file);
      }
    }
    taken.push_back(file);
  }
}

}  // namespace edgefuse::cli
