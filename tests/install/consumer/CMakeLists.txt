# A project that uses Gramask from outside: an installed one, or with GRAMASK_URL one fetched by git.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(GRAMASK_URL)
  include(FetchContent)
  FetchContent_Declare(gramask GIT_REPOSITORY "${GRAMASK_URL}" GIT_TAG "${GRAMASK_COMMIT}")
  FetchContent_MakeAvailable(gramask)
else()
  find_package(gramask 1.0 REQUIRED)
endif()

add_executable(with_shared main.c)
target_link_libraries(with_shared PRIVATE gramask::gramask)
add_executable(with_static main.c)
target_link_libraries(with_static PRIVATE gramask::static)
