// Checks and times the cases of a folder that Strain exported. check.sh builds and runs it.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "expectation.h"

namespace {

struct Settings {
  bool is_guarded = true;
  /// Of a device-to-device copy; 0 when nothing is timed.
  double bandwidth = 0;
  /// By case and call.
  std::map<std::pair<std::string, int>, double> eager_seconds;
};

/// Follows one case's plan.txt, line by line.
class Case {
 public:
  Case(const std::string& name, const Settings& settings)
      : name_(name), settings_(settings), data_("cases/" + name + "/data.bin", std::ios::binary) {}

  void run() {
    std::ifstream script("cases/" + name_ + "/plan.txt");
    if (!script) throw Failure("plan.txt is missing");
    for (std::string text, word; std::getline(script, text);) {
      std::istringstream line(text);
      if (line >> word && !prepare(word, line)) verify(word, line);
    }
  }

 private:
  static size_t number(std::istream& line) {
    size_t value = 0;
    line >> value;
    return value;
  }

  bool prepare(const std::string& word, std::istream& line) {
    if (word == "call") {
      ++call_;
      storages_.resize(number(line));  // The parameters stay.
      before_ = storages_;
      plan_ = {};
    } else if (word == "input") {
      storages_.push_back(before_.emplace_back(read_bytes(data_, number(line))));
    } else if (word == "result") {
      storages_.emplace_back(number(line));
    } else if (word == "region") {
      plan_.regions.push_back({number(line), number(line) != 0, number(line) != 0});
    } else if (word == "let") {
      tenancies_.push_back({number(line), number(line)});
    } else if (word == "launch") {
      read_launch(line);
    } else {
      return false;
    }
    return true;
  }

  void read_launch(std::istream& line) {
    Launch& launch = plan_.launches.emplace_back();
    launch.tenancies.swap(tenancies_);
    std::string module;
    line >> module >> launch.kernel >> launch.blocks >> launch.threads >> launch.shared_bytes >>
        launch.traffic;
    launch.launcher = find_kernel(name_ + " " + module + " " + launch.kernel);
    for (std::string kind; line >> kind;)
      launch.arguments.push_back({kind == "region", number(line)});
  }

  void verify(const std::string& word, std::istream& line) {
    try {
      if (word == "run") return run_call();
      if (word == "expect") return check_expectation(line, data_, storages_);
      if (word == "misshapen") throw Failure("an output has another shape or dtype than eager's");
      if (word != "unchanged") throw Failure("plan.txt has the unknown word " + word);
      const size_t storage = number(line);
      if (storages_.at(storage) != before_.at(storage))
        throw Failure("storage " + std::to_string(storage) + " changed; eager's did not");
    } catch (const Failure& failure) {
      throw Failure("in call " + std::to_string(call_) + ", " + failure.what());
    }
  }

  void run_call() {
    const Bytes no_index_failed(sizeof(int));
    storages_.push_back(no_index_failed);
    const std::vector<Bytes> given = storages_;
    run_plan(plan_, storages_, settings_.is_guarded);
    if (storages_.back() != no_index_failed) throw Failure("an index is out of range");
    if (settings_.bandwidth > 0) report_times(given);
  }

  void report_times(const std::vector<Bytes>& given) const {
    const auto print = [&](const char* what, double time, double traffic) {
      std::printf("%-28s call %d  %-10s %10.1f us %9.1f GB/s %5.0f%% of a copy\n", name_.c_str(),
                  call_, what, time * 1e6, traffic / time / 1e9,
                  100 * traffic / time / settings_.bandwidth);
    };
    const std::vector<double> seconds = time_launches(plan_, given);
    double traffic = 0;
    for (size_t i = 0; i < seconds.size(); ++i) {
      print(plan_.launches[i].kernel.c_str(), seconds[i], plan_.launches[i].traffic);
      traffic += plan_.launches[i].traffic;
    }
    if (seconds.size() > 1) print("all", time_whole_plan(plan_, given), traffic);
    const auto eager = settings_.eager_seconds.find({name_, call_});
    if (eager != settings_.eager_seconds.end()) print("eager", eager->second, traffic);
  }

  std::string name_;
  const Settings& settings_;
  std::ifstream data_;
  int call_ = 0;
  std::vector<Bytes> storages_;
  /// The input storages as the call found them.
  std::vector<Bytes> before_;
  Plan plan_;
  std::vector<Tenancy> tenancies_;
};

void prepare_timing(Settings& settings) {
  settings.bandwidth = copy_bandwidth();
  std::printf("A device-to-device copy moves %.0f GB/s, reads and writes together\n",
              settings.bandwidth / 1e9);
  std::ifstream times("build/eager.txt");
  std::string name;
  for (int call = 0; times >> name >> call;) times >> settings.eager_seconds[{name, call}];
}

/// An error can poison the context for the rest of a process.
void go_on_in_a_new_process(std::vector<std::string> words, size_t done, size_t failed) {
  words.insert(words.end(), {"--resume", std::to_string(done), std::to_string(failed)});
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(),
                 [](auto& word) { return word.data(); });
  std::fflush(stdout);
  execv(pointers[0], pointers.data());
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  Settings settings;
  std::vector<std::string> names;
  bool is_timed = true;
  size_t done = 0;
  size_t failed = 0;
  for (size_t i = 1; i < words.size(); ++i) {
    if (words[i] == "--no-timing") {
      is_timed = false;
    } else if (words[i] == "--bare") {
      settings.is_guarded = false;
    } else if (words[i] == "--resume") {
      done = std::stoul(words.at(++i));
      failed = std::stoul(words.at(++i));
    } else {
      names.push_back(words[i]);
    }
  }
  if (names.empty()) {
    for (const auto& entry : std::filesystem::directory_iterator("cases"))
      names.push_back(entry.path().filename());
    std::sort(names.begin(), names.end());
  }

  cudaDeviceProp device{};
  if (const cudaError_t status = cudaGetDeviceProperties(&device, 0); status != cudaSuccess) {
    std::fprintf(stderr, "checker: there is no usable GPU (%s)\n", cudaGetErrorName(status));
    return 3;
  }
  if (is_timed) prepare_timing(settings);
  while (done < names.size()) {
    const std::string& name = names[done++];
    try {
      Case(name, settings).run();
    } catch (const std::exception& failure) {
      std::printf("FAILED %s: %s\n", name.c_str(), failure.what());
      ++failed;
      if (cudaDeviceSynchronize() != cudaSuccess) go_on_in_a_new_process(words, done, failed);
    }
  }
  std::printf("%zu of %zu cases agree on %s\n", names.size() - failed, names.size(), device.name);
  return failed == 0 ? 0 : 1;
}
