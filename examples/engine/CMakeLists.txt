# The example engine. Copy this folder anywhere and build it against an installed Gramask:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(engine LANGUAGES C)

if(PROJECT_IS_TOP_LEVEL)
  find_package(gramask REQUIRED)
  find_package(CUDAToolkit)
endif()

add_executable(engine-cpu engine.c cpu.c)
target_link_libraries(engine-cpu PRIVATE gramask::gramask)

if(TARGET CUDA::cudart_static)
  add_executable(engine-cuda engine.c cuda.c)
  target_link_libraries(engine-cuda PRIVATE gramask::gramask CUDA::cudart_static stdc++)
endif()
