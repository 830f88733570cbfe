# A C program with a network in it.
#
#   cmake -B build -DCMAKE_PREFIX_PATH=<where tdsl is installed>    or    cmake -B build -DTDSL_GIT_URL=<its repository>
#   cmake --build build && build/app
cmake_minimum_required(VERSION 3.25)
project(xor_example C)

if(TDSL_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tdsl GIT_REPOSITORY ${TDSL_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(tdsl)
else()
  find_package(tdsl REQUIRED)
endif()

tdsl_add_model(xor_net FILE xor_net.tdsl)

add_executable(app app.c)
target_link_libraries(app PRIVATE xor_net)
