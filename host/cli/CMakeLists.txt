# The gramask command. It sees the public headers alone, and links statically so that it runs from anywhere.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(gramask_cli ${sources})
target_link_libraries(gramask_cli PRIVATE gramask_static)
set_target_properties(gramask_cli PROPERTIES OUTPUT_NAME gramask)
install(TARGETS gramask_cli)
