# gramask_harness: the library's CUDA backend and kernels over a mock runtime and fibres, always under the
# sanitizers. Its objects come before the static library, so they take the place of the real backend.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)

add_library(gramask_harness OBJECT fibres.c runtime.c streams.c arguments.c kernels.cpp
            "${PROJECT_SOURCE_DIR}/host/batch/cuda.c")
target_include_directories(gramask_harness BEFORE PUBLIC .)
target_compile_definitions(gramask_harness PRIVATE GM_WITH_CUDA)
target_compile_options(gramask_harness PUBLIC ${sanitizers} -g1 -O1 -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_options(gramask_harness PUBLIC ${sanitizers})
target_link_libraries(gramask_harness PUBLIC gramask_test_support)
set_source_files_properties(fibres.c PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-fcf-protection=none")

foreach(name test_runtime test_streams)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE gramask_harness)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

set(engine "${PROJECT_SOURCE_DIR}/examples/engine")
add_executable(engine-harness "${engine}/engine.c" "${engine}/cuda.c")
target_link_libraries(engine-harness PRIVATE gramask_harness)
