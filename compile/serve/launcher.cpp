#include <edgefuse/compile/serve/launcher.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {

Launcher::Launcher(const Program& program, Fault* fault) : program_(program), fault_(fault) {
  for (const Step& step : program.steps) {
    LibraryCall& call = calls_.emplace_back(LibraryCall{.attributes = step.attributes});
    if (step.kernel) continue;
    for (const TensorType& type : step.types)
      call.operands.push_back(view_of(std::make_shared<Storage>(), 0, type));
    call.out = call.operands.back();
    call.operands.pop_back();
    if (fault != nullptr && step.op == &prim::kMatmul && !workspace_)
      workspace_ = Storage::allocate(kMatmulWorkspace, program.device);
  }
}

void Launcher::launch(size_t number, Grid grid, const std::vector<void*>& addresses,
                      const Sizes& sizes) {
  const Step& step = program_.steps[number];
  Backend& device = backend(program_.device);
  if (step.kernel) {
    pointers_.clear();
    for (const int buffer : step.buffers) pointers_.push_back(addresses[buffer]);
    grid.rows = sizes(grid.rows);
    ++device.kernels;
    step.kernel->launch(pointers_, grid);
    return;
  }
  auto& [operands, out, attributes] = calls_[number];
  for (size_t i = 0; i < step.buffers.size(); ++i) {
    TensorImpl& tensor = (i < operands.size() ? operands[i] : out).impl();
    tensor.storage->point_at(addresses[step.buffers[i]]);
    if (!tensor.type.shape.empty()) tensor.type.shape.front() = sizes(step.types[i].shape.front());
  }
  attributes.segments = sizes(step.attributes.segments);
  const Call call{*step.op, operands, attributes};
  if (step.op == &prim::kMatmul) {
    MatmulArgs args = matmul_args(call, out);
    if (workspace_) args.workspace = workspace_->data();
    device.matmul(args);
  } else if (step.op == &prim::kCheck) {
    CheckArgs args = check_args(call);
    args.fault = fault_;
    device.check(args);
  } else {
    step.op->run(call, out);
  }
}

}  // namespace edgefuse::detail
