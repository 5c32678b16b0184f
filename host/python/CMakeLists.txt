# The copy of the library that the Python package loads. It has no soname links, since a wheel can't hold any.
gramask_link_dynamic(gramask_python MODULE)
install(TARGETS gramask_python LIBRARY DESTINATION gramask COMPONENT python EXCLUDE_FROM_ALL)
