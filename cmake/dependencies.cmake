# Finds the libraries that Gramask uses and gathers them in the target gramask_dependencies.
add_library(gramask_dependencies INTERFACE)

# By name, what a user of the installed static library must link besides the CUDA runtime.
set(GRAMASK_SYSTEM_LIBRARIES m pthread)

# Adds a system library. `library` is empty for one that is used from its header alone.
function(gramask_require header library package)
  string(MAKE_C_IDENTIFIER "GRAMASK_${package}" name)
  find_path(${name}_INCLUDE ${header})
  if(library)
    find_library(${name}_LIBRARY ${library})
  endif()
  if(NOT ${name}_INCLUDE OR (library AND NOT ${name}_LIBRARY))
    message(FATAL_ERROR "Gramask needs ${header}. On Debian or Ubuntu: apt-get install ${package}")
  endif()
  target_include_directories(gramask_dependencies SYSTEM INTERFACE "${${name}_INCLUDE}")
  target_link_libraries(gramask_dependencies INTERFACE ${${name}_LIBRARY})
  set(GRAMASK_SYSTEM_LIBRARIES ${library} ${GRAMASK_SYSTEM_LIBRARIES} PARENT_SCOPE)
endfunction()

gramask_require(cjson/cJSON.h cjson libcjson-dev)
gramask_require(xxhash.h "" libxxhash-dev)
gramask_require(unicode/uset.h icuuc libicu-dev)

find_package(Threads REQUIRED)
target_link_libraries(gramask_dependencies INTERFACE Threads::Threads m)

if(GRAMASK_CUDA)
  find_package(CUDAToolkit REQUIRED)
  target_link_libraries(gramask_dependencies INTERFACE CUDA::cudart_static stdc++)
  list(APPEND GRAMASK_SYSTEM_LIBRARIES stdc++)
endif()
