# Checks of the header, the library's surface and the demo, which are programs of their own.
get_target_property(library arrowdev::arrowdev IMPORTED_LOCATION)
set(header "${include_directory}/arrowdev.h")

add_check(exports python "${ARROWDEV_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/exports.py"
  "${header}" "${library}" "$<TARGET_OBJECTS:suite_objects>")
add_check(every_function_refuses_bad_arguments python
  "${ARROWDEV_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/refusals.py" "${header}" "${library}")
add_check(header_alone "" "${CMAKE_CURRENT_SOURCE_DIR}/headers.sh" "${include_directory}")
add_check(header_beside_arrow pyarrow "${CMAKE_CURRENT_SOURCE_DIR}/headers.sh" "${include_directory}"
  "${pyarrow_directory}/include" arrow/c/abi.h arrow/c/helpers.h arrow/c/dlpack_abi.h)

# Each release has a baseline. Its client sees that release's header and today's library.
file(GLOB releases CONFIGURE_DEPENDS RELATIVE "${repository}/abi/baseline" "${repository}/abi/baseline/*")
foreach(release IN LISTS releases)
  set(baseline "${repository}/abi/baseline/${release}")
  set(client baseline_client_${release})
  add_check(abi_baseline_${release} python "${ARROWDEV_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/baseline.py"
    check "${header}" "${baseline}")
  add_executable(${client} ../packaging/client.c)
  target_include_directories(${client} PRIVATE "${baseline}")
  target_compile_options(${client} PRIVATE ${warnings})
  target_link_libraries(${client} PRIVATE "${library}")
  add_dependencies(${client} arrowdev::arrowdev)
  add_check(${client} "" $<TARGET_FILE:${client}>)
endforeach()

file(GLOB demo_sources "${repository}/examples/demo*.c")
add_executable(demo ${demo_sources})
target_compile_options(demo PRIVATE -O2 ${warnings})
target_link_libraries(demo PRIVATE arrowdev::arrowdev)
set_target_properties(demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
