#include "expectation.h"

#include <cmath>
#include <cstring>
#include <map>
#include <sstream>

namespace {

template <typename T>
double load(const unsigned char* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return static_cast<double>(value);
}

template <int FractionBits>
double load_half(const unsigned char* address) {
  constexpr int top_exponent = (1 << (15 - FractionBits)) - 1;
  const auto bits = static_cast<int>(load<uint16_t>(address));
  const int exponent = bits >> FractionBits & top_exponent;
  const int fraction = bits & ((1 << FractionBits) - 1);
  double size = std::ldexp(fraction + (exponent > 0 ? 1 << FractionBits : 0),
                           std::max(exponent, 1) - top_exponent / 2 - FractionBits);
  if (exponent == top_exponent) size = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -size : size;
}

struct Type {
  size_t size;
  double (*load)(const unsigned char*);
};

const Type& type_named(const std::string& name) {
  static const std::map<std::string, Type> types = {
      {"bool", {1, load<uint8_t>}}, {"u8", {1, load<uint8_t>}},  {"i8", {1, load<int8_t>}},
      {"i16", {2, load<int16_t>}},  {"i32", {4, load<int32_t>}}, {"i64", {8, load<int64_t>}},
      {"f16", {2, load_half<10>}},  {"bf16", {2, load_half<7>}}, {"f32", {4, load<float>}},
      {"f64", {8, load<double>}}};
  return types.at(name);
}

/// The position in its storage of each element, in row-major order.
std::vector<size_t> read_positions(std::istream& line) {
  std::vector<size_t> positions(1);
  line >> positions[0];
  for (size_t size = 0, stride = 0; line >> size >> stride;) {
    std::vector<size_t> finer;
    for (const size_t outer : positions) {
      for (size_t i = 0; i < size; ++i) finer.push_back(outer + i * stride);
    }
    positions = std::move(finer);
  }
  return positions;
}

}  // namespace

Bytes read_bytes(std::istream& data, size_t count) {
  Bytes bytes(count);
  if (!data.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(count)))
    throw Failure("data.bin is missing or cut short");
  return bytes;
}

void check_expectation(std::istream& line, std::istream& data, const std::vector<Bytes>& storages) {
  std::string name;
  std::string dtype;
  size_t storage = 0;
  line >> name >> dtype >> storage;
  const Type& type = type_named(dtype);
  const std::vector<size_t> positions = read_positions(line);
  const Bytes eager = read_bytes(data, positions.size() * type.size);
  const Bytes centers = read_bytes(data, positions.size() * sizeof(double));
  const Bytes tolerances = read_bytes(data, centers.size());

  size_t wrong = 0;
  std::ostringstream first;
  first.precision(9);
  for (size_t i = 0; i < positions.size(); ++i) {
    const unsigned char* got = &storages.at(storage).at(positions[i] * type.size);
    const unsigned char* wanted = &eager[i * type.size];
    const double value = type.load(got);
    const double center = load<double>(&centers[i * sizeof center]);
    const double tolerance = load<double>(&tolerances[i * sizeof tolerance]);
    // A double cannot tell large integers apart.
    const bool is_equal =
        dtype == "i64" ? std::memcmp(got, wanted, type.size) == 0 : value == type.load(wanted);
    if (is_equal || std::isinf(tolerance) || (std::isnan(value) && std::isnan(center)) ||
        (tolerance > 0 && std::fabs(value - center) <= tolerance))
      continue;
    if (wrong++ == 0)
      first << "element " << i << " is " << value << "; eager has " << type.load(wanted);
  }
  if (wrong == 0) return;
  throw Failure(name + " is wrong in " + std::to_string(wrong) + " of " +
                std::to_string(positions.size()) + " elements: " + first.str());
}
