#include <pybind11/stl.h>

#include "neuralphy/instruction_set.hpp"
#include "python/bindings.hpp"

PYBIND11_MODULE(_native, module) {
  module.doc() = "The inner loops of neuralphy. They take arrays and release the GIL.";
  module.def("instruction_sets", &neuralphy::instruction_sets);
  module.def("use_instruction_set", &neuralphy::use_instruction_set);
  neuralphy::bind_demap(module);
  neuralphy::bind_entropy(module);
  neuralphy::bind_ldpc(module);
}
