#include <edgefuse/core/fail.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/conv/node_features.h>

namespace edgefuse::detail {

void check_features(const char* layer, const NodeFeatures& x, const InChannels& expected) {
  const auto check = [&](const Tensor& features, int64_t channels, const char* nodes) {
    if (features.defined() && features.dim() == 2 &&
        (channels == 0 || features.size(1) == channels))
      return;
    fail("{}: expected features of [{}, {}], got {}", layer, x.is_pair ? nodes : "nodes",
         channels > 0 ? std::to_string(channels) : "channels",
         features.defined() ? to_string(detail::dims_of(features)) : "an undefined tensor");
  };
  check(x.source, expected.source, "sources");
  if (x.target.defined()) check(x.target, expected.target, "targets");
}

}  // namespace edgefuse::detail
