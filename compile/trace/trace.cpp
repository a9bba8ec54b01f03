#include <edgefuse/compile/trace/function_tracer.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

Trace trace(const Body& body, const std::vector<Argument>& arguments,
            const std::vector<Variation>& variations, const CompileOptions& options) {
  std::map<int64_t, std::string> fixed_counts;
  for (;;) {
    FunctionTracer tracer(options, fixed_counts);
    try {
      Trace result = tracer.run(body, arguments, variations);
      result.fixed_counts = fixed_counts;
      return result;
    } catch (const RowsMustBeFixed& rows) {
      fixed_counts[rows.count] = rows.reason;
    } catch (const Error&) {
      // A symbol may have met a size that only its true count matches. If the error is the
      // function's own, it comes again once no symbol is left, and then names the true sizes.
      const auto suspect = tracer.stand_ins().least_likely_to_vary();
      if (!suspect) throw;
      fixed_counts[*suspect] =
          "an op needs it to equal a size that is fixed, such as a parameter's";
    }
  }
}

}  // namespace edgefuse::detail
