#include <cstdio>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

namespace ef = edgefuse;

int main() {
  auto sum_of_squares = ef::compile([](const ef::Tensor& x) { return (x * x).sum(); });
  const double result = sum_of_squares(ef::tensor({1.0F, 2.0F, 3.0F})).item();
  std::printf("consumer: 1 + 4 + 9 = %g\n", result);
  return result == 14 ? 0 : 1;
}
