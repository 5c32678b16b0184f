# A cmocka program for each tests/test_*.c, linked against the static library and tests/support/.
find_library(GRAMASK_CMOCKA cmocka REQUIRED)
set(GRAMASK_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH
    "Third-party test data. Tests that need it are skipped where it is missing")

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(gramask_test_support STATIC ${support})
target_include_directories(gramask_test_support PUBLIC .)
target_compile_definitions(gramask_test_support PUBLIC GM_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                       GM_SHARED_DIR="${GRAMASK_SHARED_DIR}")
target_link_libraries(gramask_test_support PUBLIC gramask_static gramask_internal ${GRAMASK_CMOCKA})

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gramask_test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()
