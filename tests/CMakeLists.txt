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

function(gramask_add_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gramask_test_support)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS test_*.c)
foreach(source ${programs})
  get_filename_component(name ${source} NAME_WE)
  gramask_add_test(${name} ${source})
endforeach()

foreach(function malloc calloc realloc aligned_alloc posix_memalign free)
  target_link_options(test_failure PRIVATE LINKER:--wrap=${function})
endforeach()

# An awkward locale, made here so that the system needs none installed.
execute_process(COMMAND localedef -i tr_TR -f ISO-8859-9 "${CMAKE_CURRENT_BINARY_DIR}/tr_TR.ISO-8859-9" ERROR_QUIET)
set_tests_properties(test_ordinary_files PROPERTIES ENVIRONMENT "LOCPATH=${CMAKE_CURRENT_BINARY_DIR}")

add_subdirectory(fuzz)

# The harness needs AddressSanitizer, which can't be combined with ThreadSanitizer.
if(NOT GRAMASK_SANITIZE MATCHES thread AND NOT GRAMASK_FUZZ)
  add_subdirectory(batch)
endif()
add_subdirectory(oracle)
