#include "neuralphy/demap.hpp"

#include <pybind11/stl.h>

#include <optional>

#include "python/bindings.hpp"

namespace py = pybind11;

namespace neuralphy {
namespace {

// Rows may be spaced apart, as they are when an odd N leaves the last Q unused.
Symbols as_symbols(const py::array& y) {
  const bool is_double = y.dtype().equal(py::dtype::of<double>());
  require(is_double || y.dtype().equal(py::dtype::of<float>()), "y must be float32 or float64");
  require(y.ndim() == 2, "y must have one symbol a row");
  require(y.size() == 0 || y.shape(1) == 1 || y.strides(1) == y.itemsize(),
          "each row of y must be contiguous");
  require(y.strides(0) >= 0 && y.strides(0) % y.itemsize() == 0, "the rows of y must ascend");
  return {y.data(), is_double, std::size_t(y.shape(0)), std::size_t(y.strides(0) / y.itemsize())};
}

Scores as_scores(const Array<double>& weights, std::size_t dimensions) {
  require(weights.ndim() == 2 && weights.shape(0) >= 2, "weights must have one row a label");
  const std::size_t features = weights.shape(1);
  const bool quadratic = features != feature_count(dimensions, false);
  require(features == feature_count(dimensions, quadratic), "the weights do not fit y");
  return {weights.data(), std::size_t(weights.shape(0)), dimensions, quadratic};
}

Array<std::int32_t> best_labels_of(const py::array& y, const Array<double>& weights) {
  const Symbols symbols = as_symbols(y);
  const Scores scores = as_scores(weights, y.shape(1));
  Array<std::int32_t> labels(y.shape(0));
  std::int32_t* to = labels.mutable_data();
  {
    py::gil_scoped_release release;
    best_labels(scores, symbols, to);
  }
  return labels;
}

void bit_llrs_into(const py::array& y, const Array<double>& weights,
                   const Array<double>& temperatures, Array<float> out,
                   const std::optional<Array<float>>& priors) {
  const Symbols symbols = as_symbols(y);
  const Scores scores = as_scores(weights, y.shape(1));
  require(out.ndim() == 2 && out.shape(0) == y.shape(0) && out.shape(1) <= 16 &&
              scores.labels == std::size_t(1) << out.shape(1),
          "out must have a row for each symbol and a column for each of at most 16 bits");
  require(temperatures.size() == 1 || temperatures.size() == y.shape(0),
          "give one temperature, or one for each symbol");
  require(!priors || priors->size() == out.size(), "priors must have the shape of out");
  const float* known = priors ? priors->data() : nullptr;
  float* to = out.mutable_data();
  py::gil_scoped_release release;
  bit_llrs(scores, symbols, {temperatures.data(), temperatures.size() != 1}, known, to);
}

}  // namespace

void bind_demap(py::module_& module) {
  module.def("best_labels", &best_labels_of, py::arg("y"), py::arg("weights"));
  module.def("bit_llrs", &bit_llrs_into, py::arg("y"), py::arg("weights"), py::arg("temperatures"),
             py::arg("out").noconvert(), py::arg("priors") = py::none());
}

}  // namespace neuralphy
