#include <edgefuse/core/array_view.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

// The fields that are read of a DLManagedTensorVersioned, which Debian's dlpack.h is too old for.
struct VersionedTensor {
  struct {
    uint32_t major = 1, minor = 0;
  } version;
  uint64_t flags = 0;
  struct {
    void* data = nullptr;
    struct {
      int device_type = 1, device_id = 0;
    } device;
    int ndim = 1;
    struct {
      int code = 2, bits = 32, lanes = 1;
    } dtype;
    int64_t *shape = nullptr, *strides = nullptr;
    uint64_t byte_offset = 0;
  } dl_tensor;
};

TEST(Dlpack, OfAnotherMajorVersionIsRefusedBeforeItIsRead) {
  float values[3] = {};
  int64_t length = 3;
  VersionedTensor tensor{.version = {1, 7}, .dl_tensor = {.data = values, .shape = &length}};
  EXPECT_EQ(from_dlpack(tensor).rows, 3);
  tensor.version.major = 2;
  tensor.dl_tensor.shape = nullptr;
  EXPECT_TRUE(fails_with([&] { from_dlpack(tensor); }, {"DLPack version 2", "only version 1"}));
}

}  // namespace
}  // namespace edgefuse::testing
