#pragma once

#include <functional>
#include <string>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// The data set that `process` returns, kept as processed/NAME.h5 under the cache root. `process`
/// runs if that file is absent, damaged, of another format, or made from sources that had another
/// `fingerprint`. A cache that cannot be written costs only a warning.
Dataset cached_dataset(const std::string& name, const std::string& fingerprint,
                       const std::function<Dataset()>& process);

}  // namespace edgefuse::detail
