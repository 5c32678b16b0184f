# The copy of the library that the Python package loads, which is an extension module too.
# It has no soname links, since a wheel can't hold any.
gramask_link_dynamic(gramask_python MODULE)
target_sources(gramask_python PRIVATE poll.c stepper.c)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
target_include_directories(gramask_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
target_include_directories(gramask_python PRIVATE "${PROJECT_SOURCE_DIR}/include")
install(TARGETS gramask_python LIBRARY DESTINATION gramask COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD)
  include(wheel.cmake)
endif()
