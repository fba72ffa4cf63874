# What pip would do, for `make install`: the Python package, the command, and `make uninstall`.

# The folder under the prefix that this Python searches; Debian's is called dist-packages.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c [[
import os, site, sys
prefix = sys.argv[1]
searched = [path for path in site.getsitepackages() if path.startswith(prefix + "/lib")]
print(os.path.relpath((searched or site.getsitepackages([prefix]))[0], prefix))
]] ${CMAKE_INSTALL_PREFIX}
  OUTPUT_VARIABLE site_packages OUTPUT_STRIP_TRAILING_WHITESPACE)
set(GR_PYTHON_DIR ${site_packages} CACHE STRING "Where the package goes, under the prefix")
cmake_path(ABSOLUTE_PATH GR_PYTHON_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE python_folder)

install(DIRECTORY python/neuralphy DESTINATION ${GR_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
install(TARGETS _native DESTINATION ${GR_PYTHON_DIR}/neuralphy)

configure_file(cmake/neuralphy.in neuralphy @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/neuralphy DESTINATION bin)

configure_file(cmake/uninstall.cmake.in uninstall.cmake @ONLY)
add_custom_target(uninstall COMMAND ${CMAKE_COMMAND} -P uninstall.cmake)

# ctest runs the Python tests on a copy of the package in the build tree.
set(staged ${CMAKE_CURRENT_BINARY_DIR}/python)
add_custom_target(staged_package ALL
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/python ${staged}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:_native> ${staged}/neuralphy
  DEPENDS _native)
add_test(NAME python_blocks WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND ${Python_EXECUTABLE} -m pytest -p no:cacheprovider tests/blocks)
set_tests_properties(python_blocks PROPERTIES ENVIRONMENT PYTHONPATH=${staged})
