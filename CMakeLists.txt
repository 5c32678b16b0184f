cmake_minimum_required(VERSION 3.22)
project(gramask VERSION 1.0.0 LANGUAGES C
        DESCRIPTION "Makes a language model's output obey a schema")

include(cmake/options.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
include(cmake/install.cmake)

if(GRAMASK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

function(gramask_add_part directory wanted)
  if(wanted AND EXISTS "${PROJECT_SOURCE_DIR}/${directory}/CMakeLists.txt")
    add_subdirectory(${directory})
  endif()
endfunction()
gramask_add_part(host/cli ${GRAMASK_CLI})
gramask_add_part(host/python ${GRAMASK_PYTHON})
gramask_add_part(bench ${GRAMASK_BENCH})
gramask_add_part(examples ${GRAMASK_EXAMPLES})

include(cmake/cuda.cmake OPTIONAL)
