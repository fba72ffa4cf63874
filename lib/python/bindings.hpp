#pragma once

#include <pybind11/pybind11.h>

namespace neuralphy {

void bind_demap(pybind11::module_& module);

}  // namespace neuralphy
