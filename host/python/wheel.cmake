# Links the Python package's library so that it needs only the C library of the machine that it runs on.
#
# ICU and the C++ runtime come from their static archives: a copy of ours under their own names would take the place
# of a newer one that torch needs. A library with no static archive is copied into the package.

# Copies a shared library beside ours, under the name that the loader asks for.
function(gramask_bundle library)
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${library}" OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" found "${headers}")
  file(REAL_PATH "${library}" file)
  install(FILES "${file}" DESTINATION gramask/libs RENAME "${CMAKE_MATCH_1}" COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

# Takes the first file that one of the patterns matches.
function(gramask_carry_licence name)
  foreach(pattern ${ARGN})
    file(GLOB found "${pattern}")
    if(found)
      list(GET found 0 found)
      file(REAL_PATH "${found}" found)
      install(FILES "${found}" DESTINATION gramask/licenses RENAME ${name}.txt COMPONENT python EXCLUDE_FROM_ALL)
      return()
    endif()
  endforeach()
  message(WARNING "The licence of ${name} was not found. Add it to the wheel before you pass that on.")
endfunction()

# Of ICU's 30 MB of data, Unicode properties and host names need only a few files. Gives a C file with those.
function(gramask_trim_icu_data archive result)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/icu")
  file(REMOVE_RECURSE "${folder}")
  file(MAKE_DIRECTORY "${folder}/whole")
  set(run WORKING_DIRECTORY "${folder}" OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_AR}" x "${archive}" ${run})
  file(GLOB object RELATIVE "${folder}" "${folder}/*")
  string(REGEX MATCH "(icudt[0-9]+)[lb]" name "${object}")
  set(symbol "${CMAKE_MATCH_1}")
  execute_process(COMMAND "${CMAKE_OBJCOPY}" -O binary -j .rodata ${name}_dat.o whole/${name}.dat ${run})
  execute_process(COMMAND "${GRAMASK_ICUPKG}" --list whole/${name}.dat ${run})
  string(REGEX MATCHALL "[a-z0-9_]+\\.nrm|uemoji\\.icu|ulayout\\.icu" items "${output}")
  list(JOIN items "\n" items)
  file(WRITE "${folder}/items.txt" "${items}\n")
  execute_process(COMMAND "${GRAMASK_ICUPKG}" --extract items.txt --destdir whole whole/${name}.dat ${run})
  execute_process(COMMAND "${GRAMASK_ICUPKG}" --add items.txt --sourcedir whole new ${name}.dat ${run})
  execute_process(COMMAND "${GRAMASK_GENCCODE}" ${name}.dat ${run})
  set_source_files_properties("${folder}/${name}_dat.c" PROPERTIES COMPILE_DEFINITIONS ${name}_dat=${symbol}_dat)
  set(${result} "${folder}/${name}_dat.c" PARENT_SCOPE)
endfunction()

get_target_property(libraries gramask_dependencies INTERFACE_LINK_LIBRARIES)
get_filename_component(icu_folder "${GRAMASK_libicu_dev_LIBRARY}" DIRECTORY)
find_program(GRAMASK_ICUPKG icupkg)
find_program(GRAMASK_GENCCODE genccode)
if(EXISTS "${icu_folder}/libicuuc.a" AND GRAMASK_ICUPKG AND GRAMASK_GENCCODE)
  gramask_trim_icu_data("${icu_folder}/libicudata.a" icu_data)
  # The archive needs its library's thread-local data in the loader's small reserve, where CUDA's doesn't fit.
  add_library(gramask_icu SHARED "${icu_data}" time_zone.c)
  set(exports "${CMAKE_CURRENT_BINARY_DIR}/icu.map")
  file(WRITE "${exports}" "{ global: u_*; uset_*; uidna_*; utf8_*; local: *; };\n")
  target_link_libraries(gramask_icu PRIVATE -Wl,--whole-archive "${icu_folder}/libicuuc.a" -Wl,--no-whole-archive
                        -l:libstdc++.a Threads::Threads m ${CMAKE_DL_LIBS})
  target_link_options(gramask_icu PRIVATE -static-libgcc
                      "LINKER:--version-script=${exports},-Bsymbolic,--gc-sections,--strip-all")
  install(TARGETS gramask_icu LIBRARY DESTINATION gramask/libs COMPONENT python EXCLUDE_FROM_ALL)
  list(REMOVE_ITEM libraries "${GRAMASK_libicu_dev_LIBRARY}" stdc++)
  list(APPEND libraries gramask_icu -l:libstdc++.a)
  target_link_options(gramask_python PRIVATE -static-libgcc -static-libstdc++)
  gramask_carry_licence(libstdc++ /usr/share/doc/libstdc++6/copyright /usr/share/licenses/libgcc/COPYING.RUNTIME)
else()
  gramask_bundle("${icu_folder}/libicuuc.so")
  gramask_bundle("${icu_folder}/libicudata.so")
endif()
gramask_bundle("${GRAMASK_libcjson_dev_LIBRARY}")

# An RPATH, unlike a RUNPATH, also serves the libraries that it finds.
set_target_properties(gramask_python PROPERTIES LINK_LIBRARIES "${libraries}" INSTALL_RPATH "$ORIGIN/libs")
target_link_options(gramask_python PRIVATE LINKER:--disable-new-dtags,--as-needed,--gc-sections)

gramask_carry_licence(cJSON /usr/share/doc/libcjson-dev/copyright /usr/share/licenses/cjson*/LICENSE)
gramask_carry_licence(ICU /usr/share/doc/libicu-dev/copyright /usr/share/licenses/*icu/LICENSE)
gramask_carry_licence(xxHash /usr/share/doc/libxxhash-dev/copyright /usr/share/licenses/xxhash*/LICENSE)
if(GRAMASK_CUDA)
  set(toolkit "${CUDAToolkit_BIN_DIR}/..")
  gramask_carry_licence(CUDA "${toolkit}/EULA.txt" "${toolkit}/*/nvidia_cuda_runtime*/licenses/License.txt"
                        /usr/share/doc/cuda-cudart-*/copyright /usr/share/doc/nvidia-cuda-dev/copyright)
endif()
