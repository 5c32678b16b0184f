# The copy of the library that the Python package loads. It has no soname links, since a wheel can't hold any.
gramask_link_dynamic(gramask_python MODULE)
target_sources(gramask_python PRIVATE poll.c)
target_include_directories(gramask_python PRIVATE "${PROJECT_SOURCE_DIR}/include")
install(TARGETS gramask_python LIBRARY DESTINATION gramask COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD)
  include(wheel.cmake)
endif()
