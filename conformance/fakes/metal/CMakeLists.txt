# Never installed: a test names it in ARROWDEV_METAL_DRIVER.
find_package(Threads REQUIRED)
add_library(fakemetal SHARED fakemetal.c)
target_include_directories(fakemetal PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(fakemetal PRIVATE -Wall -Wextra -Werror)
target_link_libraries(fakemetal PRIVATE Threads::Threads)
