#include <edgefuse/compile/trace/function_tracer.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

Trace trace(const Body& body, const std::vector<Argument>& arguments,
            const std::vector<Variation>& variations, const CompileOptions& options) {
  Restrictions restrictions;
  std::weak_ptr<const void> handles;
  std::optional<Trace> result;
  while (!result) {
    FunctionTracer tracer(options, restrictions);
    try {
      result = tracer.run(body, arguments, variations);
      handles = tracer.handles_alive();
    } catch (const TraceAgain&) {  // NOLINT(bugprone-empty-catch): the restrictions have grown.
    } catch (const Error& error) {
      tracer.explain_domains_in(error);
      throw;
    }
  }
  // The function has left one of its tensors in a variable outside. If its next call would read
  // that, as after h = h + 1, replaying this one would be wrong. A second run then throws, because
  // the tensor has no data.
  if (!handles.expired()) FunctionTracer(options, restrictions).run(body, arguments, variations);
  return std::move(*result);
}

}  // namespace edgefuse::detail
