# What <gramask/device.cuh> needs, the compiler's part in checking the kernels, and the GPU kit.

# The header is made of the kernels' own, which it finds under gramask/detail both here and once installed.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include/gramask")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_BINARY_DIR}/include/gramask/detail" SYMBOLIC)
foreach(target gramask_shared gramask_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
endforeach()
install(DIRECTORY kernels/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/gramask/detail"
        FILES_MATCHING PATTERN *.h PATTERN *.cuh)
