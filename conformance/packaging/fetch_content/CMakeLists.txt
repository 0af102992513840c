cmake_minimum_required(VERSION 3.21)
project(client LANGUAGES C)

include(FetchContent)
FetchContent_Declare(arrowdev URL "${PROJECT_SOURCE_DIR}/../arrowdev.tar")
FetchContent_MakeAvailable(arrowdev)

add_executable(shared_client ../client.c)
target_link_libraries(shared_client PRIVATE arrowdev::arrowdev)
add_executable(static_client ../client.c)
target_link_libraries(static_client PRIVATE arrowdev::static)
