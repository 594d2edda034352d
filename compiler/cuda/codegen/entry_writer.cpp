#include "compiler/cuda/codegen/entry_writer.h"

#include <fmt/ranges.h>

#include "compiler/cuda/codegen/scalars.h"
#include "compiler/index/simplify.h"

namespace strain::compiler::cuda {

EntryWriter::EntryWriter(const LoopProgram& program, size_t step, Indices extents, bool is_narrow)
    : program_(program), step_(step), extents_(std::move(extents)), is_narrow_(is_narrow) {
  line("using Index = {};", is_narrow ? "i32" : "i64");
}

void EntryWriter::append(const std::string& line) {
  if (line.starts_with('}')) --depth_;
  if (!line.starts_with('#')) body_.append(2 * depth_, ' ');
  body_ += line + "\n";
  if (line.ends_with('{')) ++depth_;
}

std::string EntryWriter::atom(const Atom& atom) {
  using Kind = Atom::Kind;
  if (atom.kind == Kind::Symbol) symbols_.insert(atom.id);
  switch (atom.kind) {
    case Kind::Symbol: return fmt::format("s{}", atom.id);
    case Kind::Variable: return atom.id == first_ ? "first" : fmt::format("i{}", atom.id);
    case Kind::Register: return fmt::format("(Index)r{}", atom.id);
    case Kind::Min:
      return fmt::format("minimum<Index>({}, {})", index(atom.left), index(atom.right));
    case Kind::Max:
      return fmt::format("maximum<Index>({}, {})", index(atom.left), index(atom.right));
    default: break;
  }
  const bool divides = atom.kind == Kind::FloorDiv;
  if (proves_nonnegative(atom.left, extents_))
    return fmt::format("({} {} {})", factor(atom.left), divides ? '/' : '%', factor(atom.right));
  return fmt::format("floor_{}<Index>({}, {})", divides ? "div" : "mod", index(atom.left),
                     index(atom.right));
}

std::string EntryWriter::sum(const Index& index, const std::string& cast) {
  std::string text;
  const auto add = [&](int64_t coefficient, std::vector<std::string> factors) {
    const bool subtracts = coefficient < 0 && coefficient != INT64_MIN && !text.empty();
    if (!text.empty()) text += subtracts ? " - " : " + ";
    if (subtracts) coefficient = -coefficient;
    if (coefficient != 1 || factors.empty())
      factors.insert(factors.begin(), integer_text(coefficient));
    text += fmt::format("{}{}", cast, fmt::join(factors, " * "));
  };
  for (const Term& term : index.terms()) {
    std::vector<std::string> factors;
    for (const Atom& factor : *term.factors) factors.push_back(atom(factor));
    add(term.coefficient, std::move(factors));
  }
  if (index.constant() != 0 || text.empty()) add(index.constant(), {});
  return text;
}

std::string EntryWriter::index(const Index& index) { return sum(index, ""); }

std::string EntryWriter::factor(const Index& index) {
  const std::string text = sum(index, "");
  return index.is_constant() || index.as_atom() != nullptr ? text : "(" + text + ")";
}

std::string EntryWriter::position(const Index& index) {
  return is_narrow_ ? sum(index, "") : "(i64)(" + sum(index, "(u64)") + ")";
}

std::string EntryWriter::real(int argument) {
  reals_.insert(argument);
  return fmt::format("a{}", argument);
}

std::string EntryWriter::failure_flag() {
  can_fail_ = true;
  return "failed";
}

Index EntryWriter::packs_along(int variable, int lanes) const {
  return floor_div(extents_[variable] + lanes - 1, lanes);
}

Index EntryWriter::count_of(const std::vector<int>& variables, int lanes) const {
  Index count = 1;
  for (const int variable : variables)
    count = count * packs_along(variable, variable == variables.back() ? lanes : 1);
  return count;
}

void EntryWriter::unravel(const std::string& number, const std::vector<int>& variables, int lanes) {
  // Dividing by one extent after another lets each quotient serve the next variable too.
  std::string quotient = number;
  for (auto variable = variables.rbegin(); variable != variables.rend(); ++variable) {
    const bool has_lanes = variable == variables.rbegin() && lanes > 1;
    const std::string extent = factor(packs_along(*variable, has_lanes ? lanes : 1));
    const std::string value = *variable == variables.front() ? quotient : quotient + " % " + extent;
    if (has_lanes) {
      line("const Index first = {} * {};", value, lanes);
    } else {
      line("const Index i{} = {};", *variable, value);
    }
    quotient += " / " + extent;
  }
}

Entry EntryWriter::finish(const Index& blocks, int threads, int shared_bytes) const {
  Entry entry{fmt::format("kernel{}", step_), "", {}, blocks, threads, shared_bytes};
  std::vector<std::string> declarations;
  const auto declare = [&](Parameter parameter, std::string text) {
    entry.parameters.push_back(parameter);
    declarations.push_back(std::move(text));
  };
  std::map<int, bool> is_written;
  for (const Use& use : uses_of(program_.steps[step_])) is_written[use.buffer] |= use.writes;
  for (const auto& [buffer, written] : is_written) {
    declare({Parameter::Kind::Buffer, buffer},
            fmt::format("{}{}* __restrict__ b{}", written ? "" : "const ",
                        name_of(program_.buffers[buffer].dtype), buffer));
  }
  for (const int symbol : symbols_) {
    declare({is_narrow_ ? Parameter::Kind::NarrowSymbol : Parameter::Kind::Symbol, symbol},
            fmt::format("{} s{}", is_narrow_ ? "i32" : "i64", symbol));
  }
  for (const int real : reals_)
    declare({Parameter::Kind::Real, real}, fmt::format("f64 a{}", real));
  if (can_fail_) declare({Parameter::Kind::Failed}, "int* failed");
  entry.text =
      fmt::format("// Blocks: {}\nKERNEL void __launch_bounds__({}) {}({}) {{\n{}}}\n",
                  to_string(blocks), threads, entry.name, fmt::join(declarations, ", "), body_);
  return entry;
}

}  // namespace strain::compiler::cuda
