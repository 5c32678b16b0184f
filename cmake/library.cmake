# The library: one set of objects, linked as gramask::gramask (shared) and gramask::static.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" compiler/*.c host/*.c kernels/*.cu)
list(FILTER sources EXCLUDE REGEX "^host/(cli|python)/")
if(NOT GRAMASK_CUDA)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()

# For code that may see the library's private headers: the library itself, its tests and its benchmarks.
add_library(gramask_internal INTERFACE)
target_include_directories(gramask_internal INTERFACE include compiler kernels host)
target_compile_definitions(gramask_internal INTERFACE $<$<BOOL:${GRAMASK_CUDA}>:GM_WITH_CUDA>)
target_link_libraries(gramask_internal INTERFACE gramask_dependencies)

add_library(gramask_objects OBJECT ${sources})
target_link_libraries(gramask_objects PRIVATE gramask_internal)
target_compile_definitions(gramask_objects PRIVATE GM_VERSION="${PROJECT_VERSION}")
set_target_properties(gramask_objects PROPERTIES C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)

# Links the objects into a SHARED library or a MODULE that exports the public API alone.
function(gramask_link_dynamic target kind)
  add_library(${target} ${kind} $<TARGET_OBJECTS:gramask_objects>)
  target_link_libraries(${target} PRIVATE gramask_dependencies)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map")
endfunction()

gramask_link_dynamic(gramask_shared SHARED)
set_target_properties(gramask_shared PROPERTIES OUTPUT_NAME gramask EXPORT_NAME gramask
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_library(gramask_static STATIC $<TARGET_OBJECTS:gramask_objects>)
set_target_properties(gramask_static PROPERTIES OUTPUT_NAME gramask EXPORT_NAME static)
target_link_libraries(gramask_static INTERFACE $<BUILD_INTERFACE:gramask_dependencies>)
foreach(library ${GRAMASK_SYSTEM_LIBRARIES} $<$<BOOL:${GRAMASK_CUDA}>:CUDA::cudart_static>)
  target_link_libraries(gramask_static INTERFACE $<INSTALL_INTERFACE:${library}>)
endforeach()

foreach(target gramask_shared gramask_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(gramask::gramask ALIAS gramask_shared)
add_library(gramask::static ALIAS gramask_static)
