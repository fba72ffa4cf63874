#include "neuralphy/ldpc.hpp"

#include "python/bindings.hpp"

namespace py = pybind11;

namespace neuralphy {
namespace {

using Table = Array<std::int32_t>;

template <typename Row>
const Row* rows_of(const Table& table) {
  require(table.ndim() == 2 && table.shape(1) * sizeof(std::int32_t) == sizeof(Row),
          "a table of the graph has the wrong number of columns");
  return reinterpret_cast<const Row*>(table.data());
}

py::tuple decode(const Array<float>& llrs, std::size_t k, std::size_t lifting, const Table& edges,
                 const Table& layers, const Table& columns, std::size_t core_layers,
                 int most_iterations, int grace, double pace, bool soft, bool coarse) {
  require(llrs.ndim() == 2, "llrs must have one block a row");
  const ldpc::Graph graph{lifting,
                          rows_of<ldpc::Edge>(edges),
                          std::size_t(edges.shape(0)),
                          rows_of<ldpc::Layer>(layers),
                          std::size_t(layers.shape(0)),
                          rows_of<ldpc::Column>(columns),
                          std::size_t(columns.shape(0)),
                          core_layers};
  const std::size_t count = llrs.shape(0), n = llrs.shape(1);
  Array<std::uint8_t> bits({count, k});
  Array<float> posteriors({count, soft ? n : 0});
  Array<std::int32_t> iterations(count);
  Array<bool> valid(count);
  const ldpc::Blocks blocks{count,
                            n,
                            k,
                            llrs.data(),
                            bits.mutable_data(),
                            soft ? posteriors.mutable_data() : nullptr,
                            iterations.mutable_data(),
                            valid.mutable_data()};
  {
    py::gil_scoped_release release;
    ldpc::decode(graph, {most_iterations, grace, pace, coarse}, blocks);
  }
  return py::make_tuple(bits, posteriors, valid, iterations);
}

}  // namespace

void bind_ldpc(py::module_& module) {
  module.def("ldpc_decode", &decode, py::arg("llrs"), py::arg("k"), py::arg("lifting"),
             py::arg("edges"), py::arg("layers"), py::arg("columns"), py::arg("core_layers"),
             py::arg("iterations"), py::arg("grace"), py::arg("pace"), py::arg("soft"),
             py::arg("coarse") = false);
}

}  // namespace neuralphy
