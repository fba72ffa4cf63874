#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <stdexcept>

namespace neuralphy {

template <typename T>
using Array = pybind11::array_t<T, pybind11::array::c_style>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void bind_demap(pybind11::module_& module);
void bind_entropy(pybind11::module_& module);
void bind_ldpc(pybind11::module_& module);

}  // namespace neuralphy
