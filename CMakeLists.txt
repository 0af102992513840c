cmake_minimum_required(VERSION 3.21)

file(READ include/arrowdev.h header)
string(REGEX MATCH "#define ARROWDEV_VERSION \"([0-9.]+)\"" _ "${header}")
set(VERSION ${CMAKE_MATCH_1})
string(REGEX MATCH "#define ARROWDEV_ABI_MAJOR ([0-9]+)" _ "${header}")
set(ABI_MAJOR ${CMAKE_MATCH_1})
string(REGEX MATCH "#define ARROWDEV_ABI_MINOR ([0-9]+)" _ "${header}")
set(ABI_MINOR ${CMAKE_MATCH_1})

project(arrowdev VERSION ${VERSION} LANGUAGES C)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_program(ARROWDEV_GO go REQUIRED DOC "The Go toolchain")

set(go_environment "${CMAKE_COMMAND}" -E env "GO=${ARROWDEV_GO}" "CC=${CMAKE_C_COMPILER}")
execute_process(COMMAND ${go_environment} sh "${PROJECT_SOURCE_DIR}/cmake/detect-tags.sh"
  OUTPUT_VARIABLE detected_tags OUTPUT_STRIP_TRAILING_WHITESPACE)
set(ARROWDEV_TAGS "${detected_tags}" CACHE STRING "The backends to build, separated by spaces")
option(ARROWDEV_BUILD_TESTS "Build the conformance suite" ${PROJECT_IS_TOP_LEVEL})
option(ARROWDEV_INSTALL "Install the library with this project" ${PROJECT_IS_TOP_LEVEL})

set(source_patterns go.mod go.sum export/arrowdev.map cmake/go-build.sh cmake/defer-runtime.sh cmake/notices.sh include/*.h)
foreach(folder abi arena backends cmd export internal)
  list(APPEND source_patterns ${folder}/*.go ${folder}/*.c ${folder}/*.h ${folder}/*.s)
endforeach()
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_patterns})
list(FILTER sources EXCLUDE REGEX "_test\\.go$")
file(CONFIGURE OUTPUT tags.txt CONTENT "${ARROWDEV_TAGS}")
list(APPEND sources "${PROJECT_BINARY_DIR}/tags.txt")

set(shared "${PROJECT_BINARY_DIR}/libarrowdev.so")
set(static "${PROJECT_BINARY_DIR}/libarrowdev.a")
set(command "${PROJECT_BINARY_DIR}/arrowdev")
set(notices "${PROJECT_BINARY_DIR}/THIRD_PARTY_NOTICES")
set(go_build ${go_environment} sh cmake/go-build.sh)

# One after the other: the later builds reuse the packages that the first compiles.
add_custom_command(OUTPUT "${shared}.${ABI_MAJOR}" "${static}" "${command}" "${notices}"
  COMMAND ${go_build} shared "${PROJECT_BINARY_DIR}" "${ARROWDEV_TAGS} "
  COMMAND ${go_build} static "${PROJECT_BINARY_DIR}" "${ARROWDEV_TAGS} "
  COMMAND ${go_build} command "${PROJECT_BINARY_DIR}" "${ARROWDEV_TAGS} "
  COMMAND ${go_build} notices "${PROJECT_BINARY_DIR}" "${ARROWDEV_TAGS} "
  DEPENDS ${sources}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building arrowdev with the backends: cpu ${ARROWDEV_TAGS}"
  VERBATIM)
add_custom_target(arrowdev_build ALL DEPENDS "${shared}.${ABI_MAJOR}" "${static}" "${command}")

add_library(arrowdev::arrowdev SHARED IMPORTED GLOBAL)
set_target_properties(arrowdev::arrowdev PROPERTIES
  IMPORTED_LOCATION "${shared}.${ABI_MAJOR}"
  IMPORTED_SONAME libarrowdev.so.${ABI_MAJOR}
  INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include")
add_dependencies(arrowdev::arrowdev arrowdev_build)

add_library(arrowdev::static STATIC IMPORTED GLOBAL)
set_target_properties(arrowdev::static PROPERTIES
  IMPORTED_LOCATION "${static}"
  INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include"
  INTERFACE_LINK_LIBRARIES "${CMAKE_THREAD_LIBS_INIT};${CMAKE_DL_LIBS};m")
add_dependencies(arrowdev::static arrowdev_build)

if(ARROWDEV_INSTALL)
  file(RELATIVE_PATH LIB_TO_INCLUDE "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  foreach(name arrowdevConfig.cmake arrowdevConfigVersion.cmake arrowdev.pc)
    configure_file(cmake/${name}.in package/${name} @ONLY)
  endforeach()
  set(package "${PROJECT_BINARY_DIR}/package")
  install(FILES "${shared}" "${shared}.${ABI_MAJOR}" "${shared}.${ABI_MAJOR}.${ABI_MINOR}" "${static}"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}")
  install(PROGRAMS "${command}" DESTINATION "${CMAKE_INSTALL_BINDIR}")
  install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES "${package}/arrowdevConfig.cmake" "${package}/arrowdevConfigVersion.cmake"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/arrowdev")
  install(FILES "${package}/arrowdev.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  install(FILES LICENSE "${notices}" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/arrowdev")
endif()

if(ARROWDEV_BUILD_TESTS)
  enable_testing()
  set(ARROWDEV_COMMAND "${command}")
  add_subdirectory(conformance)
endif()
