cmake_minimum_required(VERSION 3.20)
project(gr-neuralphy LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# SKBUILD is set when pip drives the build; without it this is an ordinary out-of-tree module.
if(NOT SKBUILD)
  include(cmake/FindRadioPython.cmake)
  option(NEURALPHY_BUILD_TESTS "Build the C++ tests" ON)
  enable_testing()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

add_subdirectory(lib)

if(SKBUILD)
  install(TARGETS _native DESTINATION neuralphy)
  set(share ${SKBUILD_DATA_DIR}/share)
else()
  include(cmake/InstallPackage.cmake)
  set(share share)
endif()

# An editable install reads the checkout's files, which copies would only shadow.
if(NOT SKBUILD_STATE STREQUAL "editable")
  install(DIRECTORY grc/ DESTINATION ${share}/gnuradio/grc/blocks)
  install(DIRECTORY examples/ DESTINATION ${share}/gnuradio/examples/neuralphy
          FILES_MATCHING PATTERN "*.grc")
endif()
