# What the Vulkan tests load at run time. Without the tools, those tests are skipped.
include(CheckIncludeFile)
check_include_file(vulkan/vulkan_core.h ARROWDEV_HAVE_VULKAN)
if(ARROWDEV_HAVE_VULKAN)
  add_library(lossy_loader MODULE lossy_loader.c)
  target_compile_options(lossy_loader PRIVATE ${warnings})
  target_link_libraries(lossy_loader PRIVATE ${CMAKE_DL_LIBS})
endif()

find_program(ARROWDEV_GLSLANG glslangValidator)
if(ARROWDEV_GLSLANG)
  add_custom_command(OUTPUT triple.spv DEPENDS triple.comp
    COMMAND "${ARROWDEV_GLSLANG}" --quiet --target-env vulkan1.2 -o triple.spv
      "${CMAKE_CURRENT_SOURCE_DIR}/triple.comp")
  add_custom_target(triple_shader ALL DEPENDS triple.spv)
endif()
