# The interpreter of the kernels' machine code, and the tests that run on it: see docs/machine-code.md.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(harness "${PROJECT_SOURCE_DIR}/tests/harness")
set(tools "${CMAKE_CURRENT_BINARY_DIR}/tools")

string(REGEX MATCHALL "[0-9]+[a-z]?(-virtual)?" architectures "${CMAKE_CUDA_ARCHITECTURES}")
list(FILTER architectures EXCLUDE REGEX virtual)
if(NOT architectures)
  message(WARNING "CMAKE_CUDA_ARCHITECTURES names no GPU by number, so no machine code will be tested")
  return()
endif()
# The one that programs run unless $GRAMASK_SASS names another listing.
list(GET architectures 0 chief)
if(90 IN_LIST architectures)
  set(chief 90)
endif()

# ---- Listings, from the very objects that are linked ----

add_custom_command(OUTPUT "${tools}/nvdisasm" VERBATIM
                   COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/find-tools.sh" "${CUDAToolkit_BIN_DIR}" "${tools}")
set(objects "$<FILTER:$<TARGET_OBJECTS:gramask_objects>,INCLUDE,\\.cu\\.o$>" "$<TARGET_OBJECTS:gramask_own_kernel>")
foreach(architecture ${architectures})
  set(listing "${CMAKE_CURRENT_BINARY_DIR}/sm_${architecture}.sass")
  add_custom_command(OUTPUT "${listing}" DEPENDS disassemble.sh "${tools}/nvdisasm" ${objects} VERBATIM
                     COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/disassemble.sh" "${tools}" ${architecture} "${listing}" ${objects}
                     COMMAND_EXPAND_LISTS)
  list(APPEND listings "${listing}")
endforeach()
add_custom_target(gramask_listings DEPENDS ${listings})
add_dependencies(gramask_listings gramask_objects gramask_own_kernel)

# ---- gramask_sass: its objects come before the CUDA runtime's archive, and so take its place ----

add_library(gramask_sass OBJECT control.c decode.c driver.c float.c integer.c lanes.c listing.c memory.c operands.c
            run.c unwritten.c "${harness}/runtime.c" "${harness}/streams.c")
target_include_directories(gramask_sass BEFORE PUBLIC . "${harness}")
target_compile_definitions(gramask_sass PRIVATE SASS_DEFAULT_LISTING="${CMAKE_CURRENT_BINARY_DIR}/sm_${chief}.sass")
# It runs only where it is built, and a warp's lanes want the widest vectors.
target_compile_options(gramask_sass PRIVATE -O3 -march=native -frounding-math -fno-math-errno -fno-sanitize=all)
target_link_libraries(gramask_sass PUBLIC gramask_static)

function(gramask_add_sass_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE gramask_sass)
  add_dependencies(${name} gramask_listings)
endfunction()

function(gramask_add_sass_test name architecture)
  add_test(NAME sass_${architecture}_${name} COMMAND ${ARGN})
  set_tests_properties(sass_${architecture}_${name} PROPERTIES LABELS sass TIMEOUT 600
                       ENVIRONMENT "GRAMASK_SASS=${CMAKE_CURRENT_BINARY_DIR}/sm_${architecture}.sass")
endfunction()

# ---- The tests ----

gramask_add_sass_program(test_batch_sass)
target_link_libraries(test_batch_sass PRIVATE gramask_batch_tests gramask_own_kernel)
foreach(name test_checks test_listing)
  gramask_add_sass_program(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE gramask_test_support)
endforeach()

foreach(architecture ${architectures})
  gramask_add_sass_test(listing ${architecture} test_listing)
  # The slowest test differs from its neighbours only in its vocabulary.
  set(left_out llama_3)
  if(architecture STREQUAL chief)
    set(left_out "")
  endif()
  foreach(group ${batch_groups})
    gramask_add_sass_test(${group} ${architecture} test_batch_sass cuda ${group} ${left_out})
  endforeach()
endforeach()
gramask_add_sass_test(checks ${chief} test_checks)
gramask_add_sass_test(corrupted ${chief} "${CMAKE_CURRENT_SOURCE_DIR}/corrupt.sh" $<TARGET_FILE:test_batch_sass>)

set(archive "${GRAMASK_SHARED_DIR}/maskbench/data.tar.xz")
set(corpus "${CMAKE_CURRENT_BINARY_DIR}/maskbench/data")
if(EXISTS "${archive}" AND NOT EXISTS "${corpus}")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${CMAKE_CURRENT_BINARY_DIR}" PATTERNS "*[0-4]77.json")
endif()
gramask_add_sass_test(corpus ${chief} test_batch_sass cuda corpus)
set_tests_properties(sass_${chief}_corpus PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
if(EXISTS "${corpus}")
  set_property(TEST sass_${chief}_corpus APPEND PROPERTY ENVIRONMENT "GRAMASK_CORPUS=${corpus}/*.json")
endif()

if(GRAMASK_EXAMPLES)
  gramask_add_sass_program(engine-sass "${PROJECT_SOURCE_DIR}/examples/engine/engine.c"
                           "${PROJECT_SOURCE_DIR}/examples/engine/cuda.c")
  gramask_add_sass_test(engine ${chief} "${PROJECT_SOURCE_DIR}/tests/batch/compare-engines.sh"
                        $<TARGET_FILE:engine-cpu> $<TARGET_FILE:engine-sass> 60)
endif()
