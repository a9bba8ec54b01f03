#pragma once

#include <edgefuse/compile/export/export_job.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/export/program_file.h>

namespace edgefuse::detail {

/// The steps of a trace. It adds the tensors that those read to `weights`, and throws for what
/// cannot be saved.
SavedProgram save_program(const Trace& trace, const ExportJob& job, TensorDict& weights);

}  // namespace edgefuse::detail
