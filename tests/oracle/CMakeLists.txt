# The program that this folder's Python tests talk to.
add_executable(oracle_driver driver.c walk.c)
target_link_libraries(oracle_driver PRIVATE gramask_static gramask_internal)
set_target_properties(oracle_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
