#include "oracle/elements.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/printer.h"
#include "oracle/noise.h"

namespace strain {
namespace {

/// A row is judged while its tolerance is below this share of its size, so that a result of zeros,
/// or of the wrong sign or scale, is wrong.
constexpr double widest_row_share = 0.5;
/// A shorter row says no more than its elements, unless those say nothing.
constexpr size_t least_telling_row = 16;
/// No honest run overflows if this many tolerances from the center are still finite.
constexpr double tolerances_from_overflow = 16;
/// A mismatch is gross if so many elements, and such a share, lie so many tolerances away.
constexpr int64_t gross_count = 16;
constexpr double gross_share = 0.01;
constexpr double gross_tolerances = 10;

Shape index_of(size_t element, const Shape& shape) {
  Shape index(shape.size());
  auto rest = static_cast<int64_t>(element);
  for (size_t d = shape.size(); d-- > 0; rest /= shape[d]) index[d] = rest % shape[d];
  return index;
}

/// Reads a tensor's elements in row-major order.
class Reader {
 public:
  explicit Reader(const Elements& elements)
      : elements_(elements), size_(size_of(elements.view.dtype)), positions_(elements.view) {}

  Number next() {
    return load_element(elements_.view.dtype, &elements_.storage[positions_.next() * size_]);
  }

 private:
  const Elements& elements_;
  int64_t size_;
  PositionWalker positions_;
};

class Comparer {
 public:
  Comparer(const Envelope& envelope, const Elements& eager, const Elements& actual)
      : envelope_(envelope),
        view_(eager.view),
        scale_(envelope.scale()),
        wanted_(eager),
        got_(actual) {}

  ElementComparison run() && {
    const size_t count = envelope_.center.size();
    for (size_t row = 0; row < envelope_.rows.size(); ++row) {
      const size_t begin = row * envelope_.row_length;
      Sums sums;
      for (size_t i = begin; i < std::min(begin + envelope_.row_length, count); ++i)
        compare_element(i, sums);
      compare_row(envelope_.rows[row], begin, sums);
    }
    result_.coverage.elements = static_cast<int64_t>(count);
    result_.is_gross = far_ >= gross_count &&
                       static_cast<double>(far_) >= gross_share * static_cast<double>(count);
    if (wrong_ > 0) {
      result_.difference = fmt::format("is wrong in {} of {} elements: {}", wrong_, count, first_);
    } else if (wrong_rows_ > 0) {
      result_.difference = fmt::format("is too far off in {} of {} rows: {}", wrong_rows_,
                                       envelope_.rows.size(), first_row_);
    }
    return std::move(result_);
  }

 private:
  /// Over the elements of a row that every run gives a finite value.
  struct Sums {
    double error = 0;
    double eager_error = 0;
    double size = 0;
    size_t elements = 0;
    /// Those of them that are too wide to be judged singly.
    int64_t wide = 0;
  };

  void compare_element(size_t i, Sums& sums) {
    const Number wanted = wanted_.next();
    const Number got = got_.next();
    if (envelope_.is_undefined(i)) {
      ++result_.coverage.undefined;
      return;
    }
    const double center = envelope_.center[i];
    const double eager_error = envelope_.distance(i, as_double(wanted));
    const double tolerance =
        tolerance_for(view_.dtype, center, std::max(envelope_.spread[i], eager_error));
    if (tolerance == Envelope::undecided) {
      ++result_.coverage.disputed;
      return;
    }
    const double error = envelope_.distance(i, as_double(got));
    // An i64 has more digits than the center.
    bool is_right = got == wanted || (is_floating(view_.dtype) && error <= tolerance);
    if (is_telling(tolerance, center, scale_)) {
      ++result_.coverage.judged;
      if (tolerance > 0 && error != Envelope::undecided)
        result_.strain = std::max(result_.strain, error / tolerance);
    } else {
      ++sums.wide;
      is_right =
          error != Envelope::undecided ||
          std::fabs(center) + tolerances_from_overflow * tolerance > largest_finite(view_.dtype);
    }
    if (error != Envelope::undecided && std::isfinite(center)) {
      sums = {sums.error + error * error, sums.eager_error + eager_error * eager_error,
              sums.size + center * center, sums.elements + 1, sums.wide};
    }
    if (is_right) return;
    if (tolerance == 0 || error == Envelope::undecided) result_.strain = Envelope::undecided;
    far_ += error >= gross_tolerances * tolerance ? 1 : 0;
    if (wrong_++ > 0) return;
    first_ = fmt::format("at {} it is {}; eager has {}", print_shape(index_of(i, view_.shape)),
                         print_number(got), print_number(wanted));
    if (tolerance > 0)
      first_ += fmt::format(", and honest rounding allows {:.9g} +/- {:.2g}", center, tolerance);
  }

  void compare_row(const Envelope::Row& row, size_t begin, const Sums& sums) {
    const bool adds_to_elements = sums.wide > 0 || sums.elements >= least_telling_row;
    if (!adds_to_elements || !is_floating(view_.dtype) || !row.is_steady()) {
      result_.coverage.wide += sums.wide;
      return;
    }
    const auto mean = [&](double squares) {
      return std::sqrt(squares / static_cast<double>(envelope_.row_length));
    };
    const double error = mean(sums.error);
    const double tolerance = spread_factor * std::max(row.largest, mean(sums.eager_error)) +
                             epsilon_of(view_.dtype) / 2 * mean(sums.size);
    const bool tells = std::isfinite(tolerance) && tolerance <= widest_row_share * mean(sums.size);
    (tells ? result_.coverage.judged : result_.coverage.wide) += sums.wide;
    if (std::isfinite(tolerance)) result_.strain = std::max(result_.strain, error / tolerance);
    if (!(error > tolerance) || wrong_rows_++ > 0) return;
    first_row_ = fmt::format(
        "the {} elements from {} are off by {:.3g} (root mean square) at a size of {:.3g}, and "
        "honest rounding allows {:.2g}",
        sums.elements, print_shape(index_of(begin, view_.shape)), error, mean(sums.size),
        tolerance);
  }

  const Envelope& envelope_;
  const TensorView& view_;
  double scale_;
  Reader wanted_;
  Reader got_;
  ElementComparison result_;
  int64_t wrong_ = 0;
  int64_t far_ = 0;
  int64_t wrong_rows_ = 0;
  std::string first_;
  std::string first_row_;
};

}  // namespace

ElementComparison compare_elements(const Envelope& envelope, const Elements& eager,
                                   const Elements& actual) {
  const int64_t count = element_count(eager.view.shape);
  // This release's eager has other shapes.
  if (std::ssize(envelope.center) != count) return {{.elements = count, .disputed = count}};
  return Comparer(envelope, eager, actual).run();
}

}  // namespace strain
