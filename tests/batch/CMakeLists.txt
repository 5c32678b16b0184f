# The batch tests, in three programs: on the CPU and the fibre harness, on the interpreter of machine code, and
# where there is one on the GPU.
enable_language(CXX)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_subdirectory(../harness harness)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(gramask_batch_tests OBJECT ${sources})
target_link_libraries(gramask_batch_tests PUBLIC gramask_test_support)

add_executable(test_batch own_kernel_on_fibres.cpp)
target_link_libraries(test_batch PRIVATE gramask_batch_tests gramask_harness)
add_test(NAME test_batch_cpu COMMAND test_batch cpu)
set(batch_groups engine_cases shapes operations sampling requests budgets faults device_header eviction replay)
foreach(group ${batch_groups})
  add_test(NAME test_batch_harness_${group} COMMAND test_batch cuda ${group})
endforeach()

function(gramask_add_engine_test name program requests)
  add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/compare-engines.sh" $<TARGET_FILE:engine-cpu>
                                $<TARGET_FILE:${program}> ${requests})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

if(GRAMASK_EXAMPLES)
  add_test(NAME test_engine_cpu COMMAND engine-cpu)
  gramask_add_engine_test(test_engine_harness engine-harness 60)
endif()

if(GRAMASK_CUDA)
  add_library(gramask_own_kernel OBJECT own_kernel.cu)
  target_link_libraries(gramask_own_kernel PRIVATE gramask_static)
  add_subdirectory(../sass ../sass)

  add_executable(test_batch_gpu)
  target_link_libraries(test_batch_gpu PRIVATE gramask_batch_tests gramask_own_kernel)
  add_test(NAME test_batch_gpu COMMAND test_batch_gpu cuda)
  set_tests_properties(test_batch_gpu PROPERTIES SKIP_RETURN_CODE 77)
  if(GRAMASK_EXAMPLES)
    gramask_add_engine_test(test_engine_gpu engine-cuda 300)
  endif()
endif()
