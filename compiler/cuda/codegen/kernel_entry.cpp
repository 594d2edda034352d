// A kernel of the loop IR. Consecutive threads take consecutive points of the last axis, or
// consecutive elements of a shared loop, so that their accesses coalesce.
#include <span>

#include "compiler/cuda/codegen/entries.h"
#include "compiler/cuda/codegen/entry_writer.h"
#include "compiler/cuda/codegen/scalars.h"
#include "compiler/cuda/nest.h"

namespace strain::compiler::cuda {
namespace {

using Kind = Instruction::Kind;
using Instructions = std::span<const Instruction>;

constexpr int usual_block = 256;
constexpr int shared_bytes_per_warp = 8;

bool is_packed(const Instruction& access) {
  return access.access == Access::Vector || access.access == Access::Masked;
}

class KernelWriter {
 public:
  KernelWriter(const LoopProgram& program, size_t step)
      : kernel_(std::get<Kernel>(program.steps[step])),
        out_(program, step, kernel_.extents, kernel_.is_narrow) {}

  Entry write() {
    const int group = kernel_.group;
    const Index points = out_.count_of(kernel_.axes, kernel_.lanes);
    const int threads = group > warp_size ? group : block_size_for(points * group);
    const int points_per_block = threads / group;
    if (points_per_block == 1) {
      if (!kernel_.axes.empty()) out_.line("const Index point = blockIdx.x;");
    } else {
      out_.line("const Index point = (Index)blockIdx.x * {} + threadIdx.x{};", points_per_block,
                group > 1 ? fmt::format(" / {}", group) : "");
    }
    if (mod(points, points_per_block) != 0)
      out_.line("if (point >= {}) return;", out_.index(points));
    out_.unravel("point", kernel_.axes, kernel_.lanes);

    if (group > 1) {
      write_for_group();
    } else if (kernel_.lanes > 1) {
      write_in_lanes(kernel_.body, kernel_.axes.back(), kernel_.lanes);
    } else {
      write_all(kernel_.body);
    }
    return out_.finish(floor_div(points + points_per_block - 1, points_per_block), threads,
                       group > warp_size ? group / warp_size * shared_bytes_per_warp : 0);
  }

 private:
  static int block_size_for(const Index& threads) {
    if (!threads.is_constant() || threads.constant() >= usual_block) return usual_block;
    return static_cast<int>(threads.constant() + warp_size - 1) / warp_size * warp_size;
  }

  /// Every member computes what the loops need, and one of them what follows the last.
  void write_for_group() {
    out_.line("const int member = threadIdx.x % {};", kernel_.group);
    const Block& body = kernel_.body;
    const auto loops_end = std::find_if(body.rbegin(), body.rend(), is_loop).base();
    for (const Instruction& instruction : Instructions(body.begin(), loops_end)) {
      if (!is_loop(instruction)) {
        write(instruction);
      } else if (const Nest nest(instruction); nest.is_scan()) {
        write_shared_scan(nest);
      } else {
        write_shared_reduction(nest);
      }
    }
    if (loops_end == body.end()) return;
    out_.line("if (member != 0) return;");
    write_all({loops_end, body.end()});
  }

  void write_shared_reduction(const Nest<const Instruction>& nest) {
    const int lanes = nest.innermost->lanes;
    out_.line("for (Index step = member; step < {}; step += {}) {{",
              out_.index(out_.count_of(nest.counters, lanes)), kernel_.group);
    out_.unravel("step", nest.counters, lanes);
    if (lanes > 1) {
      write_in_lanes(nest.innermost->body, nest.counters.back(), lanes);
    } else {
      write_all(nest.innermost->body);
    }
    out_.line("}}");
    const Instruction& fold = *nest.accumulation();
    out_.line("r{0} = group_reduce<{1}>(r{0}, {2});", fold.operands[0], kernel_.group,
              join_text(fold.op, fold.dtype));
  }

  /// The group takes one stretch of the row at a time, and carries the total from each to the next.
  void write_shared_scan(const Nest<const Instruction>& nest) {
    const Block& body = nest.innermost->body;
    const auto fold = nest.accumulation();
    const auto [total, element, unused] = fold->operands;
    const int counter = nest.counters[0];
    const std::string length = out_.index(kernel_.extents[counter]);
    const std::string identity = constant_text(fold->dtype, identity_of(fold->op, fold->dtype));
    out_.line("{} carry = r{};", name_of(fold->dtype), total);
    out_.line("for (Index start = 0; start < {}; start += {}) {{", length, kernel_.group);
    out_.line("const Index i{} = start + member;", counter);
    out_.line("{} element = {};", name_of(fold->dtype), identity);
    out_.line("if (i{} < {}) {{", counter, length);
    write_all({body.begin(), fold});
    out_.line("element = r{};", element);
    out_.line("}}");
    out_.line("r{} = group_scan<{}>(element, carry, {});", total, kernel_.group,
              join_text(fold->op, fold->dtype));
    out_.line("if (i{} < {}) {{", counter, length);
    write_all({fold + 1, body.end()});
    out_.line("}}");
    out_.line("}}");
  }

  /// Packs are loaded before the lanes are computed, and stored after.
  void write_in_lanes(const Block& block, int variable, int lanes) {
    const Index& extent = kernel_.extents[variable];
    const bool is_masked = mod(extent, lanes) != 0;
    if (is_masked)
      out_.line("const int count = minimum<Index>({}, {} - first);", lanes, out_.index(extent));
    const auto transfer = [&](const Instruction& access) {
      out_.write_as_first(variable);
      const std::string address = out_.factor(access.index);
      out_.write_as_first(-1);
      return fmt::format("<{}, {}>(b{} + {}, {}", lanes, access.aligned ? "Aligned" : "Guarded",
                         access.source, address,
                         access.access == Access::Masked ? "count" : std::to_string(lanes));
    };
    for (const Instruction& access : block) {
      if (!is_packed(access)) continue;
      if (access.kind == Kind::Load) {
        out_.line("const auto p{} = load_pack{});", access.result, transfer(access));
      } else {
        out_.line("Pack<{}, {}> results = {{}};", name_of(access.dtype), lanes);
      }
    }
    out_.line("#pragma unroll");
    out_.line("for (int lane = 0; lane < {}; ++lane) {{", lanes);
    if (is_masked) out_.line("if (lane >= count) continue;");
    out_.line("[[maybe_unused]] const Index i{} = first + lane;", variable);
    write_all(block);
    out_.line("}}");
    for (const Instruction& access : block) {
      if (is_packed(access) && access.kind == Kind::Store)
        out_.line("store_pack{}, results);", transfer(access));
    }
  }

  void write_all(Instructions instructions) {
    for (const Instruction& instruction : instructions) write(instruction);
  }

  std::string element_of(const Instruction& access) {
    if (!is_packed(access)) return fmt::format("b{}[{}]", access.source, out_.index(access.index));
    return access.kind == Kind::Load ? fmt::format("p{}.lane[lane]", access.result)
                                     : "results.lane[lane]";
  }

  std::string value_of(const Instruction& instruction) {
    std::array<std::string, 3> operands;
    std::ranges::transform(instruction.operands, operands.begin(),
                           [](int reg) { return fmt::format("r{}", reg); });
    switch (instruction.kind) {
      case Kind::Constant:
      case Kind::Accumulator: return constant_text(instruction.dtype, instruction.constant);
      case Kind::Real: return out_.real(instruction.source);
      case Kind::Position: return out_.position(instruction.index);
      case Kind::Load: return element_of(instruction);
      case Kind::Check:
        return fmt::format("checked({}, {}, {})", operands[0], out_.index(instruction.index),
                           out_.failure_flag());
      default:
        return operation_text(instruction.op, kernel_.registers[instruction.operands[0]],
                              instruction.dtype, operands);
    }
  }

  void write_update(const Instruction& update) {
    const std::string address = "&" + element_of(update);
    const int value = update.operands[0];
    const int64_t size = size_of(update.dtype);
    if (update.op != ScalarOp::Add || size < 4) {
      out_.line("atomic_join<{}>({}, r{}, {});", size == 8 ? "u64" : "u32", address, value,
                join_text(update.op, update.dtype));
    } else if (update.dtype == DType::I64) {
      out_.line("atomicAdd((u64*){}, (u64)r{});", address, value);
    } else {
      out_.line("atomicAdd({}, r{});", address, value);
    }
  }

  void write(const Instruction& instruction) {
    switch (instruction.kind) {
      case Kind::Update: return write_update(instruction);
      case Kind::Store:
        return out_.line("{} = r{};", element_of(instruction), instruction.operands[0]);
      case Kind::Accumulate:
        return out_.line("r{} = {};", instruction.operands[0], value_of(instruction));
      case Kind::Loop:
        out_.line("for (Index i{0} = 0; i{0} < {1}; ++i{0}) {{", instruction.source,
                  out_.index(kernel_.extents[instruction.source]));
        write_all(instruction.body);
        return out_.line("}}");
      default:
        return out_.line("{}{} r{} = {};", instruction.kind == Kind::Accumulator ? "" : "const ",
                         name_of(instruction.dtype), instruction.result, value_of(instruction));
    }
  }

  const Kernel& kernel_;
  EntryWriter out_;
};

}  // namespace

Entry kernel_entry(const LoopProgram& program, size_t step) {
  return KernelWriter(program, step).write();
}

}  // namespace strain::compiler::cuda
