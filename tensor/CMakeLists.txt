find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tdsl SHARED ${sources})
target_link_libraries(tdsl PRIVATE $<BUILD_INTERFACE:tdsl_text>)
target_include_directories(tdsl PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(tdsl SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tdsl PRIVATE $<BUILD_INTERFACE:tdsl_settings> LLVM Eigen3::Eigen nlohmann_json::nlohmann_json
  ${XXHASH_LIBRARY} ${ZIP_LIBRARY})
target_link_libraries(tdsl PRIVATE $<BUILD_INTERFACE:tdsl_runtime> $<BUILD_INTERFACE:tdsl_runtime_bitcode>)
