// Runs one call's launches on the GPU.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels.h"

using Bytes = std::vector<unsigned char>;

/// The case fails. The message says how.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One allocation. It is uploaded from, and downloaded to, the storage of the same number.
struct Region {
  size_t bytes = 0;
  bool is_uploaded = false;
  bool is_downloaded = false;
};

/// From now on a region holds a new buffer of that size.
struct Tenancy {
  size_t region = 0;
  size_t bytes = 0;
};

struct Argument {
  bool is_region = false;
  uint64_t value = 0;
};

struct Launch {
  std::vector<Tenancy> tenancies;
  std::string kernel;
  Launcher launcher = nullptr;
  unsigned blocks = 0;
  unsigned threads = 0;
  size_t shared_bytes = 0;
  /// The bytes that it has to read and write.
  double traffic = 0;
  std::vector<Argument> arguments;
};

struct Plan {
  std::vector<Region> regions;
  std::vector<Launch> launches;
};

/// Throws Failure when no unit has a kernel of that name.
Launcher find_kernel(const std::string& name);

/// With `is_guarded`, buffers lie between guard zones and start out as garbage. Throws Failure.
void run_plan(const Plan& plan, std::vector<Bytes>& storages, bool is_guarded);

/// Each launch's least time in seconds over a few runs, each from a cold cache.
std::vector<double> time_launches(const Plan& plan, const std::vector<Bytes>& storages);

/// The seconds of all launches in a row, with a cache that is cold only for the first, as eager's
/// is.
double time_whole_plan(const Plan& plan, const std::vector<Bytes>& storages);

/// The bytes that a large device-to-device copy reads and writes in a second.
double copy_bandwidth();
