# What <gramask/device.cuh> needs, the compiler's part in checking the kernels, and the GPU kit.

# The header is made of the kernels' own, which it finds under gramask/detail both here and once installed.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/gramask")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_BINARY_DIR}/include/gramask/detail" SYMBOLIC)
foreach(target gramask_shared gramask_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
endforeach()
install(DIRECTORY kernels/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/gramask/detail"
        FILES_MATCHING PATTERN *.h PATTERN *.cuh)

if(NOT GRAMASK_CUDA)
  return()
endif()

# A spilled register is a warning, and so an error in CI.
target_compile_options(gramask_objects PRIVATE
                       "$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills;$<$<BOOL:${GRAMASK_WERROR}>:-Werror=all-warnings>>")

set(kit_programs test_batch_gpu engine-cpu engine-cuda gramask_cli gramask-bench)
if(TARGET test_batch_gpu AND GRAMASK_EXAMPLES AND GRAMASK_CLI AND GRAMASK_BENCH)
  list(TRANSFORM kit_programs REPLACE ".+" "$<TARGET_FILE:\\0>")
  add_custom_target(gpu-kit USES_TERMINAL VERBATIM
                    COMMAND "${PROJECT_SOURCE_DIR}/scripts/gpu-kit/gather.sh" "${PROJECT_BINARY_DIR}/gpu-kit"
                            "${GRAMASK_SHARED_DIR}" ${kit_programs})
endif()
