# What to build, and the settings that every target of this project shares.
include(CheckLanguage)
include(GNUInstallDirs)

if(NOT DEFINED GRAMASK_CUDA)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  set(cuda_found ON)
else()
  set(cuda_found OFF)
endif()

option(GRAMASK_CUDA "Build the CUDA kernels (default: where nvcc is found)" ${cuda_found})
option(GRAMASK_CLI "Build the gramask command" ${PROJECT_IS_TOP_LEVEL})
option(GRAMASK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(GRAMASK_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(GRAMASK_BENCH "Build the benchmarks" OFF)
option(GRAMASK_PYTHON "Build the Python package's native part" OFF)
option(GRAMASK_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
option(GRAMASK_WERROR "Treat compiler warnings as errors" OFF)
set(GRAMASK_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  find_program(GRAMASK_CCACHE ccache)
  if(GRAMASK_CCACHE)
    foreach(language C CXX CUDA)
      set(CMAKE_${language}_COMPILER_LAUNCHER "${GRAMASK_CCACHE}")
    endforeach()
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(GRAMASK_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Code for sm_X0 also runs on sm_Xy. The last entry adds PTX, for GPUs still to come.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120 CACHE STRING "The GPUs to build for")
  endif()
  enable_language(CUDA)
endif()

# Fused multiply-adds would round differently on each path, and the paths must agree bit for bit.
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-ffp-contract=off>)

set(warnings -Wall -Wextra -Wshadow -Wvla -Wformat=2 $<$<BOOL:${GRAMASK_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")

if(GRAMASK_FUZZ)
  set(GRAMASK_SANITIZE address,undefined)
  # Tracing each integer comparison would take a third of the time, and the dictionary has the keywords.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
  add_compile_definitions(GM_SEPARATE_ALLOCATIONS)
endif()
if(GRAMASK_SANITIZE)
  add_compile_definitions(GM_SANITIZED)
  set(sanitize -fsanitize=${GRAMASK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitize}>")
  # Clang counts NULL + 0, the end of every empty vector, as an overflow. GCC keeps the check without it.
  add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-fno-sanitize=pointer-overflow>)
  add_link_options(-fsanitize=${GRAMASK_SANITIZE})
endif()
