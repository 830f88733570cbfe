find_package(Boost 1.81 REQUIRED CONFIG)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/printer/*.cpp)
add_library(tdsl_frontend SHARED ${sources})
target_link_libraries(tdsl_frontend PUBLIC tdsl PRIVATE $<BUILD_INTERFACE:tdsl_settings> $<BUILD_INTERFACE:Boost::headers>)
