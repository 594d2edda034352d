// A `.graph` file in memory. docs/reference/language.md defines the language.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/dtype.h"
#include "graph/error.h"
#include "graph/rate.h"
#include "graph/tensor.h"

namespace strain {

/// The latest. A file is written in the earliest that can hold it.
inline constexpr int format_version = 2;

/// A use of a variable.
struct Name {
  std::string text;
  bool operator==(const Name&) const = default;
};

/// What an operator or an option is given: a variable, a literal, or a list of those.
struct Argument {
  using List = std::vector<Argument>;

  std::variant<None, bool, int64_t, double, std::string, DType, Name, List> value;
  Location location;

  template <typename T>
  const T* get_if() const {
    return std::get_if<T>(&value);
  }
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(value);
  }
  /// A NaN equals a NaN here, and 0.0 differs from -0.0.
  bool operator==(const Argument& other) const;
};

Argument variable(std::string name);
Argument literal(Number number);
Argument integer_list(const std::vector<int64_t>& integers);

struct Keyword {
  std::string name;
  Argument value;
  bool operator==(const Keyword&) const = default;
};

/// Null when there is none of that name.
const Argument* find_keyword(const std::vector<Keyword>& keywords, std::string_view name);

/// The name of a result that nothing reads. Unlike other names, it may be assigned many times.
inline constexpr std::string_view unused_result = "_";

/// Where in the user's program a statement came from. In the text it is a comment.
struct Source {
  std::string file;
  int line = 0;
  /// As in `named_modules()`.
  std::string module;

  bool is_known() const { return line > 0; }
  bool operator==(const Source&) const = default;
};

struct Statement;

/// A function that a built-in is given. It may read the variables around it, unless that built-in
/// says otherwise. Its own names are unique in the graph, and end with it.
struct Block {
  std::vector<std::string> parameters;
  std::vector<Statement> statements;
  /// Each is a Name, or None.
  std::vector<Argument> results;
  bool operator==(const Block&) const;
};

/// `results = space.op.overload(blocks, arguments, keywords)`. graph/walk.h walks and rewrites it.
struct Statement {
  /// One name for each result, a list result counting as its elements; or none at all.
  std::vector<std::string> results;
  /// An ATen operator, such as "add_", or a built-in (see graph/builtins.h).
  std::string op;
  /// "Tensor", "default", ...; empty until the reference resolves it, and always for a built-in.
  std::string overload;
  std::vector<Argument> arguments;
  std::vector<Keyword> keywords;
  Location location;
  Source source;
  /// "python" or "math" for their functions on numbers; empty for ATen and the other built-ins.
  std::string space;
  std::vector<Block> blocks;
  /// The `with` blocks that it stands in, the outermost first. They end no name, so each statement
  /// carries its own, and a graph can be cut between any two.
  std::vector<Statement> contexts;

  /// The argument at `position`, or else the keyword `name`; null when neither was given.
  const Argument* find(size_t position, std::string_view name) const;
  bool operator==(const Statement&) const;
};

/// `DTYPE(shape, ...)`: how to build one input tensor.
struct TensorSpec {
  DType dtype = DType::F32;
  Shape shape;
  std::optional<Shape> strides;
  int64_t offset = 0;
  /// Empty for a storage of its own.
  std::string storage;
  /// Flat and row-major literals; empty when the values are drawn or recorded.
  std::vector<Argument> values;
  /// `values="key"`: an entry of Graph::recordings.
  std::string recording;
  /// `[low, high]`, or empty for the default.
  std::vector<Argument> range;
  /// Drawn floats are multiples of this.
  std::optional<double> step;
  /// Some drawn elements are the dtype's boundary values.
  bool edges = false;
  std::optional<int64_t> seed;
  bool grad = false;
  Location location;

  /// The layout that it describes, on storage 0.
  TensorView view() const;
  bool operator==(const TensorSpec&) const = default;
};

/// A tensor, or else a number, None, or the Name of an earlier input (that tensor again).
using CallArgument = std::variant<TensorSpec, Argument>;

struct Call {
  std::vector<CallArgument> arguments;
  Location location;
  bool operator==(const Call&) const = default;
};

/// `name = parameter(tensor)` or `name = buffer(tensor)`: a tensor that persists across calls.
struct Parameter {
  enum class Kind : uint8_t { Plain, Subclass, Buffer };
  std::string name;
  Kind kind = Kind::Plain;
  TensorSpec tensor;
  bool operator==(const Parameter&) const = default;
};

/// `expect(...)`: the verdict that a corpus file must get. An empty field matches anything.
struct Expectation {
  /// "agree", "undecided", "unsupported" or kinds of finding; any one of them is right.
  std::vector<std::string> verdicts;
  std::string target;
  std::string release;
  std::string isa;
  std::string fault;
  Location location;
  bool operator==(const Expectation&) const = default;
};

/// A tensor's values, dense and row-major.
struct Recording {
  DType dtype = DType::F32;
  Shape shape;
  Buffer bytes;
};

struct Graph {
  /// The comment lines at the top of the file, without their "# ".
  std::vector<std::string> comments;
  std::vector<Keyword> options;
  std::vector<Parameter> parameters;
  std::vector<std::string> inputs;
  std::vector<Statement> statements;
  /// Each is a Name.
  std::vector<Argument> outputs;
  std::vector<Call> calls;
  std::vector<Expectation> expectations;
  /// `recordings("file")`, and that file's entries once load_graph has read it.
  std::string recordings_file;
  std::map<std::string, std::shared_ptr<const Recording>> recordings;
  /// Of the `def` line.
  Location location;
  /// `reproduces(...)`: how often its failure shows, if not every time.
  Rate rate;

  bool operator==(const Graph&) const = default;
};

/// The ATen operators, those in blocks too, and the built-ins that have blocks.
int operator_count(const Graph& graph);
/// Their names, in order.
std::vector<std::string> operator_names(const Graph& graph);

/// The value of a boolean option.
bool option_flag(const Graph& graph, std::string_view name, bool otherwise);

/// Replaces the keyword of that name, or appends it.
void set_keyword(std::vector<Keyword>& keywords, const std::string& name, Argument value);

/// Visits the tensors of the parameters, then those of each call.
void for_each_tensor(Graph& graph, const std::function<void(TensorSpec&)>& visit);

}  // namespace strain
