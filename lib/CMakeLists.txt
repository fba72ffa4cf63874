find_package(Threads REQUIRED)

add_library(neuralphy_options INTERFACE)
target_include_directories(neuralphy_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/../include
                                                       ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(neuralphy_options INTERFACE -Wall -Wextra -Wno-psabi -ffp-contract=fast
                                                   -fno-math-errno)
target_link_libraries(neuralphy_options INTERFACE Threads::Threads)

option(NEURALPHY_SANITIZE "Build with the address and undefined-behaviour sanitisers" OFF)
if(NEURALPHY_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(neuralphy_options INTERFACE ${sanitizers} -O1 -g1)
  target_link_options(neuralphy_options INTERFACE ${sanitizers})
endif()

# A file named *_simd.cpp is compiled once for each instruction set; see dispatch.hpp.
file(GLOB sources CONFIGURE_DEPENDS *.cpp demap/*.cpp entropy/*.cpp ldpc/*.cpp)
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "_simd\\.cpp$")
list(FILTER sources EXCLUDE REGEX "_simd\\.cpp$")

add_library(neuralphy_core STATIC ${sources})
target_link_libraries(neuralphy_core PUBLIC neuralphy_options)

function(add_instruction_set name)
  add_library(neuralphy_${name} OBJECT ${simd_sources})
  target_link_libraries(neuralphy_${name} PRIVATE neuralphy_options)
  target_compile_definitions(neuralphy_${name} PRIVATE NEURALPHY_TARGET=${name})
  target_compile_options(neuralphy_${name} PRIVATE ${ARGN})
  target_sources(neuralphy_core PRIVATE $<TARGET_OBJECTS:neuralphy_${name}>)
endfunction()

add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()

# The C++ tests can be configured on their own, without Python.
if(pybind11_FOUND)
  file(GLOB binding_sources CONFIGURE_DEPENDS python/*.cpp)
  pybind11_add_module(_native NO_EXTRAS ${binding_sources})
  target_link_libraries(_native PRIVATE neuralphy_core)
endif()

if(NEURALPHY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
