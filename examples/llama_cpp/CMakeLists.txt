# The llama.cpp sampler and its program. Copy this folder anywhere and build it against both, installed:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH="GRAMASK_PREFIX;LLAMA_PREFIX" && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(gramask_llama LANGUAGES C)

if(NOT TARGET gramask::gramask)
  find_package(gramask REQUIRED)
endif()
# llama.cpp's own CMake package asks for the development files of every backend that it was built with.
find_path(LLAMA_INCLUDE llama.h REQUIRED)
find_library(LLAMA_LIBRARY llama REQUIRED)
find_library(GGML_LIBRARY ggml REQUIRED)

add_library(gramask_sampler STATIC sampler.c)
target_include_directories(gramask_sampler PUBLIC .)
target_include_directories(gramask_sampler SYSTEM PUBLIC "${LLAMA_INCLUDE}")
target_link_libraries(gramask_sampler PUBLIC gramask::gramask "${LLAMA_LIBRARY}" m)

add_executable(gramask-llama main.c decode.c)
target_link_libraries(gramask-llama PRIVATE gramask_sampler "${GGML_LIBRARY}")
