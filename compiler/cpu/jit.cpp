#include "compiler/cpu/jit.h"

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Instrumentation/AddressSanitizer.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cstdlib>
#include <unordered_map>

#include "compiler/cpu/codegen.h"
#include "compiler/errors.h"
#include "compiler/runtime/memory.h"

namespace strain::compiler {
namespace {

namespace orc = llvm::orc;

/// The loops come shaped and vectorized, so most of -O2 would only cost time.
constexpr const char* optimizing_pipeline =
    "function(mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm))";

void check(llvm::Error error) {
  if (error) throw Error("LLVM: " + llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> expected) {
  check(expected.takeError());
  return std::move(*expected);
}

/// LLVM's passes from a module to machine code. Setting them up costs as much as running them on
/// a few small kernels, so they are kept.
class Assembler {
 public:
  Assembler(llvm::TargetMachine& machine, llvm::CodeGenFileType type) : stream_(output_) {
    require(!machine.addPassesToEmitFile(passes_, stream_, nullptr, type),
            "LLVM cannot generate code for this machine");
  }

  /// Valid until the next use.
  llvm::StringRef assemble(llvm::Module& module) {
    output_.clear();
    passes_.run(module);
    return output_;
  }

 private:
  llvm::SmallString<0> output_;
  llvm::raw_svector_ostream stream_;
  llvm::legacy::PassManager passes_;
};

/// The widest instruction set that STRAIN_ISA allows.
std::string_view allowed_isa() {
  const char* setting = std::getenv("STRAIN_ISA");
  const std::string_view isa = setting != nullptr && *setting != 0 ? setting : "avx512";
  require(isa == "avx512" || isa == "avx2" || isa == "sse2",
          "STRAIN_ISA must be avx512, avx2 or sse2");
  return isa;
}

orc::JITTargetMachineBuilder host_machine() {
  auto machine = checked(orc::JITTargetMachineBuilder::detectHost());
  // LLVM drops every feature that builds on a dropped one.
  if (allowed_isa() != "avx512")
    machine.addFeatures({allowed_isa() == "avx2" ? "-avx512f" : "-sse3"});
  return machine;
}

/// One of LLVM's two paths.
struct Path {
  explicit Path(llvm::CodeGenOptLevel level)
      : machine(checked(host_machine()
                            .setCodeGenOptLevel(level)
                            .setRelocationModel(llvm::Reloc::PIC_)
                            .setCodeModel(llvm::CodeModel::Small)
                            .createTargetMachine())),
        assembler(*machine, llvm::CodeGenFileType::ObjectFile) {}

  std::unique_ptr<llvm::TargetMachine> machine;
  Assembler assembler;
};

void define(orc::LLJIT& jit, orc::JITDylib& library, std::span<const Helper> helpers) {
  orc::SymbolMap symbols;
  for (const Helper& helper : helpers) {
    symbols[jit.mangleAndIntern(helper.name)] = {orc::ExecutorAddr::fromPtr(helper.address),
                                                 llvm::JITSymbolFlags::Exported};
  }
  check(library.define(orc::absoluteSymbols(std::move(symbols))));
}

/// What all compilations share.
struct Session {
  Session()
      : jit(checked(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create())) {
    define(*jit, jit->getMainJITDylib(), helpers());
  }

  std::unique_ptr<orc::LLJIT> jit;
  Path quick{llvm::CodeGenOptLevel::None};
  Path optimized{llvm::CodeGenOptLevel::Default};
  /// Kernels of all live programs share one namespace.
  uint64_t programs = 0;
};

Session& session() {
  // Never destroyed, since code may still be freed while the process exits.
  static Session* const shared = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    return new Session();
  }();
  return *shared;
}

void run_llvm_passes(llvm::Module& module, llvm::TargetMachine& machine, bool optimize) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::ModulePassManager passes;
  if (optimize) check(builder.parsePassPipeline(passes, optimizing_pipeline));
  if (is_sanitized()) {
    llvm::AddressSanitizerOptions sanitizer;
    // A call for each check is far quicker to compile than the check itself.
    sanitizer.InstrumentationWithCallsThreshold = 0;
    sanitizer.InsertVersionCheck = false;
    passes.addPass(llvm::AddressSanitizerPass(sanitizer, false, false, llvm::AsanDtorKind::None,
                                              llvm::AsanCtorKind::None));
  }
  passes.run(module, modules);
}

/// How a step calls its kernel. Kernels that differ only in their buffers share their code.
struct KernelUse {
  /// Empty unless the step is a kernel.
  std::string name;
  /// The program's numbers for those that the code knows as 0, 1 and so on.
  std::vector<int> buffers;
};

std::vector<KernelUse> emit_kernels(const LoopProgram& program, llvm::Module& module) {
  const std::string prefix = "program" + std::to_string(session().programs++) + ".kernel";
  std::vector<KernelUse> uses(program.steps.size());
  std::unordered_map<std::string, std::string> names;
  for (size_t step = 0; step < uses.size(); ++step) {
    if (!std::holds_alternative<Kernel>(program.steps[step])) continue;
    std::vector<int>& buffers = uses[step].buffers;
    LoopProgram alone{.steps = {program.steps[step]}};
    rename_buffers(alone.steps[0], [&](int buffer) {
      const auto number = std::ranges::find(buffers, buffer) - buffers.begin();
      if (number == std::ssize(buffers)) buffers.push_back(buffer);
      return static_cast<int>(number);
    });
    const auto [known, is_new] = names.try_emplace(to_string(alone), prefix + std::to_string(step));
    uses[step].name = known->second;
    if (is_new) emit_kernel(std::get<Kernel>(alone.steps[0]), known->second, module);
  }
  return uses;
}

class NativeKernels : public Kernels {
 public:
  NativeKernels(llvm::StringRef object, std::vector<KernelUse> uses)
      : code_(session().jit->getMainJITDylib().createResourceTracker()), uses_(std::move(uses)) {
    orc::LLJIT& jit = *session().jit;
    check(jit.addObjectFile(code_, llvm::MemoryBuffer::getMemBufferCopy(object)));
    for (const KernelUse& use : uses_) {
      functions_.push_back(
          use.name.empty() ? nullptr : checked(jit.lookup(use.name)).toPtr<KernelFunction>());
    }
  }
  NativeKernels(const NativeKernels&) = delete;
  NativeKernels& operator=(const NativeKernels&) = delete;

  ~NativeKernels() override {
    llvm::consumeError(code_->remove());
    session().jit->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
  }

  bool takes_slices() const override { return true; }

  bool run(size_t step, const Kernel& kernel, const Bindings& bindings,
           Slice slice) const override {
    Running running{step, kernel};
    const GeneratedFrame frame([&running] {
      return fmt::format("kernel {}, line {}: {}", running.step, running.line,
                         line_of(running.kernel, running.line));
    });
    llvm::SmallVector<std::byte*, 16> buffers;
    for (const int buffer : uses_[step].buffers) buffers.push_back(bindings.buffers[buffer]);
    return functions_[step](buffers.data(), bindings.symbols.data(), bindings.reals.data(),
                            slice.begin, slice.end, &running.line) != 0;
  }

 private:
  /// As one capture, it costs a call no allocation.
  struct Running {
    size_t step = 0;
    const Kernel& kernel;
    int32_t line = 0;
  };

  orc::ResourceTrackerSP code_;
  std::vector<KernelUse> uses_;
  std::vector<KernelFunction> functions_;
};

std::string text_of(const llvm::Module& module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

}  // namespace

struct LoadedObject::Library {
  orc::LLJIT& jit = *session().jit;
  orc::JITDylib& symbols = [this]() -> orc::JITDylib& {
    auto created = jit.createJITDylib("object" + std::to_string(session().programs++));
    check(created.takeError());
    return *created;
  }();

  ~Library() {
    llvm::consumeError(jit.getExecutionSession().removeJITDylib(symbols));
    jit.getExecutionSession().getSymbolStringPool()->clearDeadEntries();
  }
};

LoadedObject::LoadedObject(std::string_view object, std::span<const Helper> helpers)
    : library_(std::make_unique<Library>()) {
  define(library_->jit, library_->symbols, helpers);
  check(
      library_->jit.addObjectFile(library_->symbols, llvm::MemoryBuffer::getMemBufferCopy(object)));
}

LoadedObject::~LoadedObject() = default;

void* LoadedObject::address_of(const std::string& symbol) const {
  return checked(library_->jit.lookup(library_->symbols, symbol)).toPtr<void*>();
}

const HostCpu& host_cpu() {
  static const HostCpu host = []() -> HostCpu {
    const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
    if (allowed_isa() == "avx512" && features.lookup("avx512bw") && features.lookup("avx512vl")) {
      return {"avx512", 64, LLVM_VERSION_STRING, true};
    }
    if (allowed_isa() != "sse2" && features.lookup("avx2") && features.lookup("fma"))
      return {"avx2", 32, LLVM_VERSION_STRING, features.lookup("f16c")};
    return {"sse2", 16, LLVM_VERSION_STRING};
  }();
  return host;
}

std::unique_ptr<Kernels> compile_for_cpu(const LoopProgram& program, const Options& options) {
  Path& path = options.optimize ? session().optimized : session().quick;
  llvm::LLVMContext context;
  context.setDiscardValueNames(!options.observer);
  llvm::Module module("strain", context);
  module.setTargetTriple(path.machine->getTargetTriple());
  module.setDataLayout(path.machine->createDataLayout());

  std::vector<KernelUse> uses = emit_kernels(program, module);
  if (options.observer) options.observer("llvm", [&] { return text_of(module); });
  require(!llvm::verifyModule(module), "after llvm: the module is malformed");

  run_llvm_passes(module, *path.machine, options.optimize);
  if (options.observer) {
    options.observer("llvm-final", [&] { return text_of(module); });
    options.observer("asm", [&] {
      Assembler printer(*path.machine, llvm::CodeGenFileType::AssemblyFile);
      return printer.assemble(*llvm::CloneModule(module)).str();
    });
  }
  return std::make_unique<NativeKernels>(path.assembler.assemble(module), std::move(uses));
}

}  // namespace strain::compiler
