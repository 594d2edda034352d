// The supervisor's command line. docs/reference/commands.md describes it.
#include <sched.h>

#include <CLI/CLI.hpp>

#include "fuzz/cli/examples.h"
#include "fuzz/cli/flag_values.h"
#include "fuzz/cli/io.h"
#include "fuzz/cli/ticker.h"
#include "process/interrupt.h"
#include "reports/formats.h"

namespace strain::cli {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Git takes any status from 1 to 127 for a bad commit, but for 125, which skips it.
int run_for_git_bisect(const Arguments& arguments) {
  constexpr int skip = 125;
  constexpr int abort = 128;
  try {
    const int status = run(arguments);
    return status == no_verdict ? skip : status;
  } catch (const InputError& error) {
    say(error.what());
    return abort;
  } catch (const EnvironmentError& error) {
    say(error.what());
    return skip;
  }
}

class CommandLine {
 public:
  CommandLine() : app_("Strain: a differential fuzzer for tensor compilers", "strain") {
    arguments_.campaign.jobs = usable_cores();
    app_.set_version_flag("--version", "Strain " STRAIN_VERSION);
    app_.require_subcommand(1);
    add_footer(app_, "");
    define_generating_commands();
    define_file_commands();
    define_replay();
    define_folder_commands();
    define_review_commands();
  }

  int run(int argc, char** argv) {
    // CLI11 would hand what follows `--` back to the top level.
    const std::span<char*> words(argv, argc);
    const auto dashes = std::ranges::find(words, std::string_view("--"));
    if (dashes != words.end() && file_commands_.contains(words[1])) {
      after_dashes_.assign(dashes + 1, words.end());
      argc = static_cast<int>(dashes - words.begin());
    }
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? nothing_found : bad_input;
    }
    // A campaign has a progress line of its own.
    std::optional<Ticker> ticker;
    if (command_ != fuzz && command_ != attend) ticker.emplace();
    return arguments_.serves_git_bisect ? run_for_git_bisect(arguments_) : command_(arguments_);
  }

 private:
  using Command = int (*)(const Arguments&);

  template <typename Apply>
  static void add_text(CLI::App& app, const std::string& flag, const std::string& type,
                       const std::string& help, Apply apply) {
    app.add_option_function<std::string>(flag, apply, help)->type_name(type);
  }

  static void add_duration(CLI::App& app, const std::string& flag, std::optional<Seconds>& into,
                           const std::string& help) {
    add_text(app, flag, "TIME", help,
             [&into](const std::string& text) { into = parse_duration(text); });
  }

  static void add_footer(CLI::App& app, std::string_view command) {
    app.footer(examples_of(command));
    app.get_formatter()->enable_footer_formatting(false);
  }

  CLI::App& add_plain_command(const std::string& name, Command command, const std::string& help) {
    CLI::App& app = *app_.add_subcommand(name, help);
    app.callback([this, command] { command_ = command; });
    app.add_flag("--json", arguments_.json, "Print one JSON object on standard output");
    add_footer(app, name);
    return app;
  }

  /// One that has a target.
  CLI::App& add_command(const std::string& name, Command command, const std::string& help) {
    CLI::App& app = add_plain_command(name, command, help);
    TargetOptions& target = arguments_.campaign.target;
    add_text(app, "--target", "NAME",
             "cpu (the default), interp, cuda, cuda-sim, inductor, inductor-sim, aoti, aot_eager, "
             "export, iree, onnxruntime, openvino, tensorrt, tvm, a back end of torch.compile, an "
             "adapter.py, or "
             "a worker program",
             [this](const std::string& text) {
               arguments_.campaign.target.name = text;
               arguments_.has_target = true;
             });
    app.add_option("--python", target.python,
                   "The Python, and so the PyTorch, of the Python targets")
        ->type_name("EXE");
    app.add_option(
           "--device", target.device,
           "cpu or cuda, for the Python targets; for iree also rocm, cuda:ARCH or rocm:ARCH")
        ->type_name("NAME");
    app.add_option("--fault", target.faults, "Plant a known bug in our compiler; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false)
        ->delimiter(',');
    app.add_flag("--sanitize", target.sanitize,
                 "More checks: AddressSanitizer in Inductor's kernels, compute-sanitizer on cuda, "
                 "UndefinedBehaviorSanitizer on our other targets");
    add_duration(app, "--timeout", target.timeout, "The target's time for one graph");
    app.add_option("--memory", target.memory_mib, "The target's resident memory (default 4096)")
        ->type_name("MIB")
        ->check(CLI::Range(1, 1 << 30));
    return app;
  }

  void add_generator_options(CLI::App& app) {
    CampaignOptions& campaign = arguments_.campaign;
    app.add_option("--count", campaign.count, "How many graphs")->check(CLI::NonNegativeNumber);
    app.add_option("--seed", campaign.seed, "The same seed gives the same graphs")
        ->check(CLI::NonNegativeNumber);
    add_text(app, "--operators", "N|MIN-MAX", "Operators in a graph (default 3-12)",
             [&campaign](const std::string& text) {
               std::tie(campaign.generator.min_operators, campaign.generator.max_operators) =
                   parse_range(text);
             });
    app.add_option("--only", campaign.generator.only,
                   "Operators, families, dtypes or features to focus on")
        ->type_name("NAME,...")
        ->delimiter(',');
    app.add_option("--without", campaign.generator.without,
                   "Operators, families, dtypes or features to leave out")
        ->type_name("NAME,...")
        ->delimiter(',');
  }

  void add_force(CLI::App& app) {
    app.add_flag("--force", arguments_.force,
                 "Replace files that Strain did not write, or that have been edited");
  }

  CLI::App& add_jobs(CLI::App& app) {
    app.add_option("--jobs", arguments_.campaign.jobs,
                   "Parallel lanes (default: one for each core)")
        ->check(CLI::Range(1, 4096));
    return app;
  }

  void add_cluster_options(CLI::App& app) {
    ClusterOptions& cluster = arguments_.cluster;
    CLI::Option* ray =
        app.add_option("--ray", cluster.address, "Run on the Ray cluster at this address, or auto")
            ->type_name("ADDRESS")
            ->excludes("--shard", "--jobs", "--part", "--from");
    app.add_option("--ray-python", cluster.python,
                   "A Python that has the cluster's Ray (default python3)")
        ->type_name("EXE")
        ->needs(ray);
    app.add_option("--ray-shards", cluster.shards,
                   "Default: one for each of the cluster's processors")
        ->check(CLI::Range(1, 99999))
        ->needs(ray);
    add_duration(app, "--ray-slice", cluster.slice,
                 "How often a shard's results come back (default 5m)");
  }

  void define_replay() {
    CLI::App& app = add_jobs(add_all_calls(add_command(
        "replay", replay, "Check graphs and programs against their expected verdicts")));
    app.add_option("paths", arguments_.paths, "Files or folders (default: the bundled corpus)");
    app.remove_option(app.get_option("--python"));
    app.add_option("--python", arguments_.pythons,
                   "The Python of the Python targets; repeat it to compare releases")
        ->type_name("EXE")
        ->allow_extra_args(false);
    app.add_option("--repeat", arguments_.repeat, "Run each case at least so often")
        ->check(CLI::Range(1, 10000));
  }

  void define_folder_commands() {
    CLI::App& reporting = add_plain_command("report", report, "Render a campaign's reports");
    reporting.add_option("folder", arguments_.file, "The campaign's folder")->required();
    std::vector<std::string> formats;
    for (const ReportFormat& format : report_formats()) formats.emplace_back(format.name);
    reporting
        .add_option("--as", arguments_.format,
                    "Print one format; otherwise all are written into the folder")
        ->check(CLI::IsMember(formats));
    reporting.add_option("-o,--out", arguments_.out, "The file to write it to")
        ->type_name("FILE")
        ->needs("--as");
    add_force(reporting);

    CLI::App& merging = add_plain_command("merge", merge, "Join the campaigns of several shards");
    merging.add_option("folders", arguments_.paths, "The campaigns' folders")->required();
    merging.add_option("-o,--out", arguments_.out, "A new folder, or a campaign to add them to")
        ->type_name("DIR")
        ->required();

    CLI::App& accepting =
        add_plain_command("accept", accept, "Add a finding to a corpus, for replay");
    accepting.add_option("finding", arguments_.file, "The finding's folder")->required();
    accepting.add_option("--link", arguments_.link, "Where it is reported upstream")
        ->type_name("URL");
    accepting.add_option("-o,--out", arguments_.out, "A folder or a .graph file (default: corpus)")
        ->type_name("PATH");
    add_force(accepting);
  }

  void define_review_commands() {
    CLI::App& marking = add_plain_command("mark", mark, "Say what is to become of a finding");
    marking.add_option("finding", arguments_.file, "The finding's folder")->required();
    marking.add_option("--note", arguments_.mark.note, "Why, for the reports")->type_name("TEXT");
    CLI::App& kinds = *marking.add_option_group("marks")->require_option(1);
    kinds.add_flag_callback(
        "--wont-fix", [this] { arguments_.mark.kind = Mark::Kind::WontFix; },
        "It never fails the job again");
    add_text(kinds, "--duplicate-of", "FINDING", "It is that finding, by its number or its folder",
             [this](const std::string& text) {
               arguments_.mark.kind = Mark::Kind::Duplicate;
               arguments_.mark.duplicate_of = text;
             });
    add_text(kinds, "--reported", "URL", "It has been reported there",
             [this](const std::string& text) {
               arguments_.mark.kind = Mark::Kind::Reported;
               arguments_.link = text;
             });
    kinds.add_flag("--clear", "Remove its mark and its link");

    add_plain_command("split", split, "Make a finding of a variant that was merged wrongly")
        .add_option("graph", arguments_.file, "The variant's graph, in its finding's folder")
        ->required();
  }

  void define_generating_commands() {
    CampaignOptions& campaign = arguments_.campaign;
    CLI::App& fuzzing = add_command("fuzz", fuzz, "Run a campaign");
    add_generator_options(fuzzing);
    add_duration(fuzzing, "--time", campaign.time,
                 "How long to search (default 60s, unless --count is given)");
    add_duration(fuzzing, "--reduce-time", campaign.reduce_time,
                 "How long pending reductions may take afterwards");
    add_jobs(fuzzing);
    fuzzing.add_flag("--guided", campaign.is_guided,
                     "Let libFuzzer steer by our compiler's coverage");
    fuzzing
        .add_flag_callback(
            "--unguided", [&campaign] { campaign.is_steered = false; },
            "Take every graph from the generator, so that a seed repeats them")
        ->excludes("--guided");
    fuzzing
        .add_option("--max-failures", campaign.max_failures,
                    "End the search after this many failing graphs")
        ->check(CLI::PositiveNumber);
    fuzzing.add_option("--out", arguments_.out, "The campaign's folder; the same one continues it")
        ->type_name("DIR");
    add_text(fuzzing, "--shard", "I/N", "Take every Nth graph of the seed",
             [&campaign](const std::string& text) {
               std::tie(campaign.shard, campaign.shards) = parse_shard(text);
             });
    fuzzing.add_flag("--part", campaign.is_part,
                     "A part of a longer run: its findings are still new to the next");
    fuzzing
        .add_option("--from", arguments_.paths,
                    "Graphs, programs, or folders of graphs, to try first and then to mutate")
        ->type_name("PATH");
    add_cluster_options(fuzzing);

    CLI::App& generating = add_command("gen", gen, "Write generated graphs");
    add_generator_options(generating);
    generating.add_option("--out", arguments_.out, "The folder to write to")
        ->type_name("DIR")
        ->required();
    add_force(generating);
  }

  CLI::App& add_file_command(const std::string& name, Command command, const std::string& help,
                             bool writes) {
    CLI::App& app = add_command(name, command, help);
    app.add_option(
        "file", words_,
        "A .graph file, a .pt2 archive, or a Python program and, after --, its arguments");
    app.add_option("-m", arguments_.file, "A program that is run as with python -m")
        ->type_name("MODULE");
    file_commands_.insert(name);
    app.parse_complete_callback([this] { take_words(); });
    if (!writes) return app;
    app.add_option("-o,--out", arguments_.out, "The file to write")->type_name("FILE")->required();
    add_force(app);
    return app;
  }

  void take_words() {
    words_.insert(words_.end(), after_dashes_.begin(), after_dashes_.end());
    arguments_.is_module = !arguments_.file.empty();
    if (!arguments_.is_module && words_.empty()) throw CLI::RequiredError("file");
    if (!arguments_.is_module) arguments_.file = words_.front();
    arguments_.program_arguments.assign(words_.begin() + (arguments_.is_module ? 0 : 1),
                                        words_.end());
    if (!is_program(arguments_) && !arguments_.program_arguments.empty())
      throw CLI::ExtrasError(arguments_.program_arguments);
  }

  CLI::App& add_all_calls(CLI::App& app) {
    app.add_flag("--all-calls", arguments_.all_calls,
                 "Judge every call of a program, and not a sample of the later ones");
    return app;
  }

  void define_file_commands() {
    CLI::App& running = add_all_calls(
        add_file_command("run", cli::run, "Give a program's or a graph's verdict", false));
    running
        .add_option("--html", arguments_.out,
                    "Also write the verdict as a page, with each layer's error")
        ->type_name("FILE");
    add_force(running);
    running.add_flag("--git-bisect", arguments_.serves_git_bisect,
                     "Exit with 125 when there is no verdict, for `git bisect run`");
    add_all_calls(
        add_file_command("bisect", bisect, "Find the releases of PyTorch that have a bug", false))
        .add_option("--releases", arguments_.releases, "Those to choose from (default: all known)")
        ->type_name("X.Y.Z,...")
        ->allow_extra_args(false)
        ->delimiter(',');
    add_all_calls(*add_command("attend", attend, "Judge the calls of the program that started this")
                       .group(""))
        .add_option("--out", arguments_.out, "Where to write the call that fails");
    add_duration(add_jobs(add_all_calls(add_file_command(
                     "reduce", reduce, "Find the smallest graph with the same failure", true))),
                 "--time", arguments_.campaign.time, "How long to try (default 8m)");
    add_file_command("import", import_script, "Write a script's or an archive's graph", true)
        .add_flag("--unchecked", arguments_.unchecked, "Do not see whether the graph fails");
    add_file_command("export", export_graph, "Write a reproducer that needs no Strain", true)
        .add_option("--as", arguments_.format, "The reproducer's format")
        ->required()
        ->check(CLI::IsMember({"python", "cuda", "mlir", "json"}));
    add_file_command("compile", compile, "Show a stage of our compiler", false)
        .add_option("--emit", arguments_.stage, "The stage; an unknown one lists them")
        ->type_name("STAGE")
        ->required();
    add_command("prune", prune, "Thin out a campaign's working corpus")
        .add_option("folder", arguments_.file, "The campaign's folder")
        ->required();
    CLI::App& covering =
        add_command("coverage", coverage, "Say what graphs reach of our compiler, or of Inductor");
    covering.add_option("paths", arguments_.paths,
                        "Files, folders or campaigns (default: the bundled corpus)");
    covering.add_option("--out", arguments_.out, "A folder for the annotated source, as HTML")
        ->type_name("DIR");
    add_force(covering);
    add_command("install", install, "Install an optional target, in an environment of its own")
        .add_option("name", arguments_.file,
                    "inductor-sim, iree, onnxruntime, openvino, tensorrt, tvm or an adapter.py")
        ->required();
    add_command("doctor", doctor, "Say what is installed, and what is really being tested")
        .add_flag("--gpu", arguments_.gpu, "Also try each target that uses a GPU, on a few graphs");
  }

  CLI::App app_;
  Arguments arguments_;
  std::set<std::string> file_commands_;
  std::vector<std::string> words_;
  std::vector<std::string> after_dashes_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace strain::cli

int main(int argc, char** argv) {
  using namespace strain;
  handle_interrupts();
  try {
    return cli::CommandLine().run(argc, argv);
  } catch (const InputError& error) {
    cli::say(error.what());
    return cli::bad_input;
  } catch (const Interrupted& error) {
    cli::say(error.what());
    return 128 + interrupting_signal();
  } catch (const std::exception& error) {
    cli::say(error.what());
    return cli::broken_environment;
  }
}
