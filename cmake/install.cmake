# Installs the libraries, the headers, the CMake package and the pkg-config file.
include(CMakePackageConfigHelpers)
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/gramask")

install(TARGETS gramask_shared gramask_static EXPORT gramask INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/gramask TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT gramask NAMESPACE gramask:: FILE gramask-targets.cmake DESTINATION "${package_directory}")
configure_package_config_file(cmake/gramask-config.cmake.in package/gramask-config.cmake
                              INSTALL_DESTINATION "${package_directory}")
write_basic_package_version_file(package/gramask-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/gramask-config.cmake"
              "${PROJECT_BINARY_DIR}/package/gramask-config-version.cmake"
        DESTINATION "${package_directory}")

# Paths start from the file's own place, so that it holds for `cmake --install --prefix` and after a move.
file(RELATIVE_PATH pc_includes "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM GRAMASK_SYSTEM_LIBRARIES PREPEND -l OUTPUT_VARIABLE pc_libraries)
if(GRAMASK_CUDA)
  list(PREPEND pc_libraries "-L${CUDAToolkit_LIBRARY_DIR}" -lcudart_static -ldl -lrt)
endif()
list(JOIN pc_libraries " " pc_libraries)
configure_file(cmake/gramask.pc.in package/gramask.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/package/gramask.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
