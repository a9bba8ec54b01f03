#include <bit>

#include <edgefuse/compile/loop/verify.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail::loop {
namespace {

class Verifier {
 public:
  Verifier(const Body& body, const Dataflow& flow, std::string_view stage)
      : body_(body), flow_(flow), stage_(stage) {}

  void run() {
    subject_ = "the body";
    expect(
        body_.axes.size() == body_.instructions.size() && body_.sweeps.size() == body_.axes.size(),
        "has tables of different lengths");
    for (Id id = 0; id < std::ssize(body_.instructions); ++id) {
      subject_ = fmt::format("instruction {}", id);
      check_operands(id);
      check_code(body_[id]);
    }
    for (const Store& store : body_.stores) {
      subject_ = fmt::format("the store to %{}", store.buffer);
      check_store(store);
    }
  }

 private:
  void expect(bool holds, std::string_view fault) const {
    if (!holds) fail("internal error after '{}': {} {}", stage_, subject_, fault);
  }

  bool exists(Id id) const { return id >= 0 && id < std::ssize(body_.instructions); }

  void check_index(const Index& index, Id before) const {
    for (const auto& [term, factor] : index.terms) {
      expect(term >= 0 && term < before, "comes before a term of its index");
      expect(is_integer(body_[term].dtype) && factor > 0,
             "has an index that may not be whole or positive");
    }
  }

  void check_operands(Id id) const {
    const Instruction& instruction = body_[id];
    check_index(instruction.index, id);
    // A load's argument only lets it be skipped.
    const bool is_load = instruction.code == Code::Load;
    for (const Id argument : instruction.arguments) {
      expect(exists(argument) && (is_load || argument < id), "comes before one of its arguments");
      const Axes reduced = instruction.code == Code::Reduce ? ~Axes{0} : 0;
      expect(is_load || (body_.axes[argument] & ~(body_.axes[id] | reduced)) == 0,
             "lacks an axis of one of its arguments");
    }
    expect((body_.axes[id] & kEdge) == 0 || body_.sweep, "is on edges, in a kernel with no sweep");
  }

  void check_buffer(Value buffer, DType dtype) const {
    expect(buffer >= 0 && buffer < flow_.size(), "has no buffer");
    expect(compute_type(flow_[buffer].type.dtype) == dtype, "has another dtype than its buffer");
  }

  void check_code(const Instruction& instruction) const {
    const std::vector<Id>& arguments = instruction.arguments;
    switch (instruction.code) {
      case Code::Load:
        return check_buffer(instruction.buffer, instruction.dtype);
      case Code::Axis:
        return expect(std::has_single_bit(instruction.axis) && instruction.size > 0,
                      "is not one axis of some length");
      case Code::Quotient:
      case Code::Remainder:
      case Code::Clamp:
        return expect(instruction.size > 0, "has no positive size");
      case Code::Call:
        return expect(!arguments.empty(), "calls a function with no arguments");
      case Code::Reduce:
        expect(arguments.size() >= 2 && body_[arguments[1]].code == Code::Axis,
               "has no axis to reduce along");
        return expect(body_[arguments[0]].dtype == instruction.dtype,
                      "has another dtype than its terms");
      default:
        return;
    }
  }

  void check_store(const Store& store) const {
    expect(exists(store.value), "has no value");
    check_index(store.index, static_cast<Id>(body_.instructions.size()));
    check_buffer(store.buffer, body_[store.value].dtype);
    const Axes allowed = kRow | kGroup | (store.wide ? kChannel : 0) | (store.along ? kEdge : 0);
    expect((body_.axes[store.value] & ~allowed) == 0, "has several values for one element");
    expect(!store.partial || body_.parts > 0, "is partial, in a kernel with no parts");
  }

  const Body& body_;
  const Dataflow& flow_;
  std::string_view stage_;
  std::string subject_;
};

}  // namespace

void verify(const Body& body, const Dataflow& flow, std::string_view stage) {
  Verifier(body, flow, stage).run();
}

}  // namespace edgefuse::detail::loop
