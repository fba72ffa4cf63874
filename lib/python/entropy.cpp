#include "neuralphy/entropy.hpp"

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <chrono>

#include "python/bindings.hpp"

namespace py = pybind11;

namespace neuralphy {
namespace {

// Lets Ctrl-C through. Taking the GIL can wait for other threads, so it is done seldom.
Execution interruptible(std::size_t threads) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kInterval{100};
  return {threads, [kInterval, due = Clock::now() + kInterval]() mutable {
            if (Clock::now() < due) return;
            py::gil_scoped_acquire acquire;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            due = Clock::now() + kInterval;
          }};
}

// SciPy's LAPACK, so that building needs none.
TridiagonalSolver lapack_solver() {
  const py::capsule capsule =
      py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__")["dsterf"];
  return reinterpret_cast<TridiagonalSolver>(capsule.get_pointer());
}

Array<double> entropies_of(const std::vector<Array<double>>& batches,
                           const std::vector<double>& sigmas, const std::vector<Group>& groups,
                           double alpha, std::size_t threads) {
  require(!batches.empty() && sigmas.size() == batches.size(), "give a sigma for each variable");
  std::vector<Variable> variables;
  for (const Array<double>& batch : batches) {
    require(batch.ndim() == 3 && batch.shape(0) == batches[0].shape(0) &&
                batch.shape(1) == batches[0].shape(1) && batch.shape(1) > 0 && batch.shape(2) > 0,
            "the variables must be (items, samples, dimensions), alike in the first two");
    variables.push_back({batch.data(), std::size_t(batch.shape(2)), sigmas[variables.size()]});
  }
  for (const Group& group : groups) {
    require(!group.empty() && *std::max_element(group.begin(), group.end()) < variables.size(),
            "a group must list variables by their index");
  }
  const std::size_t items = batches[0].shape(0), samples = batches[0].shape(1);
  const Order order{alpha, needs_eigenvalues(alpha) ? lapack_solver() : nullptr};
  Array<double> bits({items, groups.size()});
  double* to = bits.mutable_data();
  {
    py::gil_scoped_release release;
    entropies(variables, items, samples, groups, order, interruptible(threads), to);
  }
  return bits;
}

std::pair<Array<double>, double> standardised(const Array<double>& x, double sigma) {
  require(x.ndim() == 2 && x.size() > 0, "x must have one sample a row");
  Array<double> out({x.shape(0), x.shape(1)});
  return {out,
          standardise({x.data(), std::size_t(x.shape(1)), sigma}, x.shape(0), out.mutable_data())};
}

template <typename T>
void bind_operator(py::module_& module, const char* name) {
  using Operator = GramOperator<T>;
  const auto create = [](const Array<double>& x, bool keep, std::size_t threads) {
    require(x.ndim() == 2 && x.size() > 0, "x must have one sample a row");
    py::gil_scoped_release release;
    return std::make_unique<Operator>(x.data(), x.shape(0), x.shape(1), keep,
                                      interruptible(threads));
  };
  const auto multiply = [](Operator& gram, const Array<T>& block) {
    require(block.ndim() == 2 && std::size_t(block.shape(0)) == gram.size() &&
                std::size_t(block.shape(1)) == gram.columns(),
            "the block must have a row for each sample, and `columns` columns");
    Array<double> product({gram.size(), gram.columns()});
    double* to = product.mutable_data();
    {
      py::gil_scoped_release release;
      gram.multiply(block.data(), to);
    }
    return product;
  };
  py::class_<Operator>(module, name, py::module_local())
      .def(py::init(create), py::arg("standardised"), py::arg("keep"), py::arg("threads"))
      .def_property_readonly("columns", &Operator::columns)
      .def_property_readonly("squared_norm", &Operator::squared_norm)
      .def("multiply", multiply, py::arg("block"));
}

}  // namespace

void bind_entropy(py::module_& module) {
  module.def("entropies", &entropies_of, py::arg("variables"), py::arg("sigmas"), py::arg("groups"),
             py::arg("alpha"), py::arg("threads"));
  module.def("standardise", &standardised, py::arg("x"), py::arg("sigma"));
  bind_operator<float>(module, "Gram32");
  bind_operator<double>(module, "Gram64");
}

}  // namespace neuralphy
