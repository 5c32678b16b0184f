# The llama.cpp example and its sampler's test, over this checkout's library.
cmake_minimum_required(VERSION 3.22)
project(llama_cpp_tests LANGUAGES C)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

set(GRAMASK_CUDA OFF)
add_subdirectory(../../.. gramask EXCLUDE_FROM_ALL)
add_compile_options(-Wall -Wextra -Wshadow)
add_subdirectory(../../../examples/llama_cpp example)

add_executable(test_sampler test_sampler.c)
target_link_libraries(test_sampler PRIVATE gramask_sampler cmocka)
