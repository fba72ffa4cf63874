# Picks the Python that imports GNU Radio, which need not be the first on PATH, and its pybind11.

if(NOT Python_EXECUTABLE)
  find_program(python_on_path python3)
  foreach(python ${python_on_path} /usr/bin/python3)
    execute_process(COMMAND ${python} -c "from gnuradio import gr"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(NOT failed)
      set(Python_EXECUTABLE ${python} CACHE FILEPATH "The Python that imports GNU Radio")
      break()
    endif()
  endforeach()
endif()
if(NOT Python_EXECUTABLE)
  message(FATAL_ERROR "No Python here imports GNU Radio 3.10. Name one with -DPython_EXECUTABLE=")
endif()

execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
list(APPEND CMAKE_PREFIX_PATH ${pybind11_folder})
