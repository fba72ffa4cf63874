# Built with the module, or alone and without Python: see scripts/test-native.sh.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.20)
  project(neuralphy-tests LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_BUILD_TYPE Release)
  set(NEURALPHY_BUILD_TESTS OFF) # Or the library would add this folder again.
  enable_testing()
  add_subdirectory(.. library)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE neuralphy_core)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
