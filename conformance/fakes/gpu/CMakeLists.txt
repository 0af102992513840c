# The fake GPU driver. It is never installed, and is found only by its path.
find_package(Threads REQUIRED)

function(add_fake_driver target name major face)
  add_library(${target} SHARED controls.c machine.c memory.c streams.c work.c ${face})
  target_include_directories(${target} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE ${ARGN})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Werror -fno-strict-aliasing)
  # The faces export the same controls, and each must reach its own.
  target_link_options(${target} PRIVATE -Wl,-Bsymbolic -Wl,-z,nodelete)
  target_link_libraries(${target} PRIVATE Threads::Threads)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11
    C_VISIBILITY_PRESET hidden
    PREFIX lib
    OUTPUT_NAME ${name}
    SUFFIX .so.${major}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_fake_driver(fakegpu_cuda cuda 1 face_cuda.c)
add_fake_driver(fakegpu_hip6 amdhip64 6 face_hip.c FAKEGPU_HIP_MAJOR=6)
add_fake_driver(fakegpu_hip7 amdhip64 7 face_hip.c FAKEGPU_HIP_MAJOR=7)
