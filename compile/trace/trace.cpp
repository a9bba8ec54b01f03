#include <edgefuse/compile/trace/function_tracer.h>
#include <edgefuse/compile/trace/trace.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// Those of a sampler have no true count to fall back on. Throws if the error names one.
void explain_symbols_in(const Error& error, const std::vector<Symbol>& symbols) {
  for (const Symbol& symbol : symbols) {
    if (std::string_view(error.what()).find(std::to_string(symbol.rows)) != std::string_view::npos)
      fail(
          "{}. Here {} stands for a count that varies from batch to batch, which no fixed size can "
          "match",
          error.what(), symbol.rows);
  }
}

Trace trace_with_fewest_fixed_counts(const Body& body, const std::vector<Argument>& arguments,
                                     const std::vector<Variation>& variations,
                                     const CompileOptions& options,
                                     std::weak_ptr<const void>& handles) {
  std::map<int64_t, std::string> fixed_counts;
  for (;;) {
    FunctionTracer tracer(options, fixed_counts);
    try {
      Trace result = tracer.run(body, arguments, variations);
      result.fixed_counts = fixed_counts;
      handles = tracer.handles_alive();
      return result;
    } catch (const RowsMustBeFixed& rows) {
      fixed_counts[rows.count] = rows.reason;
    } catch (const Error& error) {
      // A symbol may have met a size that only its true count matches. If the error is the
      // function's own, it comes again once no symbol is left, and then names the true sizes.
      const auto suspect = tracer.placeholders().least_likely_to_vary();
      if (!suspect) {
        explain_symbols_in(error, tracer.symbols());
        throw;
      }
      fixed_counts[*suspect] =
          "an op needs it to equal a size that is fixed, such as a parameter's";
    }
  }
}

}  // namespace

Trace trace(const Body& body, const std::vector<Argument>& arguments,
            const std::vector<Variation>& variations, const CompileOptions& options) {
  std::weak_ptr<const void> handles;
  Trace result = trace_with_fewest_fixed_counts(body, arguments, variations, options, handles);
  // The function has left one of its tensors in a variable outside. If its next call would read
  // that, as after h = h + 1, replaying this one would be wrong. A second run then throws, because
  // the tensor has no data.
  if (!handles.expired())
    FunctionTracer(options, result.fixed_counts).run(body, arguments, variations);
  return result;
}

}  // namespace edgefuse::detail
