#include <algorithm>
#include <numeric>

#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kFragment = 16;  // Results come in squares of so many channels.

// In fp32 each is split into two tf32.
int64_t operand_bytes(Precision precision) {
  return precision == Precision::Bf16 ? 2 : precision == Precision::Tf32 ? 4 : 8;
}

bool pays_on_a_gpu(const Attributes& flags, int64_t rows, int64_t width, int64_t outputs,
                   const Target& target) {
  constexpr int64_t kWidestResult = 256;  // Of one instruction.
  const Precision precision = flags.precision;
  const TileColumns in(width, precision), out(outputs, precision);
  const int64_t operands = in.registers() + out.registers();
  if ((precision == Precision::Fp32 && !target.tensor_cores.outrun_fp32) ||
      out.padded > kWidestResult)
    return false;
  if (!flags.transpose_a)
    return operands <= kTileRegisters &&
           weight_bytes(in, out, precision) <= tile_shared_bytes(target);
  // With fewer rows than a tile for each block, adding up the parts costs more than fusion saves.
  return rows >= target.tensor_cores.multiprocessors * kTileRows &&
         operands + PartialDotShare(in, out).registers(precision) <= kTileRegisters &&
         staged_bytes(in, precision) + staged_bytes(out, precision) <= tile_shared_bytes(target);
}

// The weight must stay in the L2 cache, and the work must be worth a run of the system's compiler.
bool pays_on_a_cpu(int64_t rows, int64_t width, int64_t outputs) {
  constexpr int64_t kWidest = 512, kLargestWeight = 1 << 16, kLeastTerms = 1 << 20;
  return std::max(width, outputs) <= kWidest && width * outputs <= kLargestWeight &&
         rows * width * outputs >= kLeastTerms;
}

}  // namespace

TileColumns::TileColumns(int64_t width, Precision precision)
    : vector(precision == Precision::Bf16 && width % 32 == 0 ? 8 : std::gcd<int64_t>(width, 4)),
      padded(ceil_div(width, kFragment) * kFragment) {}

PartialDotShare::PartialDotShare(const TileColumns& left, const TileColumns& right)
    : slabs(ceil_div(left.padded, kTileRows)), count(right.registers()) {
  (slabs % 2 == 0 ? slabs : count) /= 2;
}

int64_t weight_bytes(const TileColumns& in, const TileColumns& out, Precision precision) {
  return in.padded * out.padded * operand_bytes(precision);
}

int64_t staged_bytes(const TileColumns& operand, Precision precision) {
  return kBlockTileRows * (operand.padded + 1) * operand_bytes(precision);
}

int64_t tile_shared_bytes(const Target& target) {
  constexpr int64_t kForMerges = 32 * int64_t{kBlockThreads};
  return target.tensor_cores.shared_bytes - kForMerges;
}

bool suits_a_tile(const Dataflow& flow, const Node& node, const Target& target,
                  bool shares_a_launch) {
  if (!node.is(prim::kMatmul) || node.origin.unfused || node.type.dtype != DType::Float32 ||
      flow.serves_requests)
    return false;
  const Attributes& flags = node.attributes;
  const Dims &a = flow[node.inputs[0]].type.shape, &b = flow[node.inputs[1]].type.shape;
  if (a.size() != 2 || b.size() != 2 || a[0] == 1 || a[1].varies() ||
      (flags.transpose_a ? flags.transpose_b : b.varies()))
    return false;
  const int64_t rows = shares_a_launch && target.gpu ? INT32_MAX : a[0].expected();
  return suits_a_tile(flags, rows, a[1].fixed(), node.width(), target);
}

bool suits_a_tile(const Attributes& flags, int64_t rows, int64_t width, int64_t outputs,
                  const Target& target) {
  if (std::min(width, outputs) < 2) return false;
  return target.gpu ? pays_on_a_gpu(flags, rows, width, outputs, target)
                    : pays_on_a_cpu(rows, width, outputs);
}

int64_t tile_blocks(const Size& rows, const Target& target) {
  const int64_t least_rows = target.gpu ? kTileRows : 256;
  const int64_t most = target.gpu ? target.tensor_cores.multiprocessors : 64;
  // Rows that vary may be few only at first.
  return std::clamp(ceil_div(rows.expected(), least_rows), rows.varies() ? ceil_div(most, 4) : 1,
                    most);
}

}  // namespace edgefuse::detail
