# The C suite. It is built with the library, or on its own against an installed one.
cmake_minimum_required(VERSION 3.21)
project(arrowdev_conformance LANGUAGES C)
enable_testing()

if(NOT TARGET arrowdev::arrowdev)
  find_package(arrowdev REQUIRED)
  find_program(ARROWDEV_COMMAND arrowdev REQUIRED)
endif()
find_package(Threads REQUIRED)

set(ARROWDEV_VARIANTS "shared static sanitized" CACHE STRING "Which builds of the suite to run")
separate_arguments(variants UNIX_COMMAND "${ARROWDEV_VARIANTS}")
get_filename_component(repository "${PROJECT_SOURCE_DIR}/.." ABSOLUTE)
get_target_property(include_directory arrowdev::arrowdev INTERFACE_INCLUDE_DIRECTORIES)
set(warnings -Wall -Wextra -Werror)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)

find_program(ARROWDEV_PYTHON python3 DOC "A Python, with pyarrow for the checks against Arrow C++")
execute_process(COMMAND "${ARROWDEV_PYTHON}" -c "import pyarrow; print(pyarrow.__path__[0])"
  OUTPUT_VARIABLE pyarrow_directory OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)

function(add_skip name missing reason)
  add_test(NAME check/${name} COMMAND "${PROJECT_SOURCE_DIR}/skip.sh" ${missing} "${reason}")
  set_tests_properties(check/${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# A test that is a command of its own, and needs "python", "pyarrow" or nothing.
function(add_check name needs)
  if((needs STREQUAL "python" AND NOT ARROWDEV_PYTHON) OR (needs STREQUAL "pyarrow" AND NOT pyarrow_directory))
    add_skip(${name} ${needs} "${needs} is not installed")
    return()
  endif()
  add_test(NAME check/${name} COMMAND ${ARGN} COMMAND_EXPAND_LISTS)
  set_tests_properties(check/${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};PYTHONDONTWRITEBYTECODE=1")
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" */CMakeLists.txt)
foreach(folder IN LISTS folders)
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS harness.c *_*.c)

function(add_suite_objects name)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PRIVATE "${include_directory}" . fakegpu fakemetal)
  target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
  target_compile_options(${name} PRIVATE -g ${warnings} ${ARGN})
  set_target_properties(${name} PROPERTIES C_STANDARD 11)
endfunction()
set_source_files_properties(harness.c PROPERTIES COMPILE_DEFINITIONS
  "REPOSITORY=\"${repository}\";COMMAND=\"${ARROWDEV_COMMAND}\"")

# The devices present are only known when ctest runs, so the cases are listed then.
function(add_suite variant objects library)
  set(program conformance-${variant})
  add_executable(${program} $<TARGET_OBJECTS:${objects}>)
  target_link_libraries(${program} PRIVATE ${library} Threads::Threads ${CMAKE_DL_LIBS} m)
  target_link_options(${program} PRIVATE ${ARGN})
  file(CONFIGURE OUTPUT ${program}.cmake @ONLY CONTENT [[
set(variant @variant@)
set(program "@PROJECT_BINARY_DIR@/@program@")
include("@PROJECT_SOURCE_DIR@/discover.cmake")
]])
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${PROJECT_BINARY_DIR}/${program}.cmake")
endfunction()

add_suite_objects(suite_objects)
if("shared" IN_LIST variants)
  add_suite(shared suite_objects arrowdev::arrowdev)
endif()
if("static" IN_LIST variants)
  add_suite(static suite_objects arrowdev::static)
endif()
if("sanitized" IN_LIST variants)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_LINK_OPTIONS ${sanitizers})
  check_c_source_compiles("int main(void) { return 0; }" ARROWDEV_HAVE_SANITIZERS)
  if(ARROWDEV_HAVE_SANITIZERS)
    add_suite_objects(sanitized_objects ${sanitizers})
    add_suite(sanitized sanitized_objects arrowdev::arrowdev ${sanitizers})
  else()
    add_skip(sanitized sanitizers "the C compiler has no sanitizer runtime")
  endif()
endif()
