find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(tdsl_driver STATIC ${sources})
target_link_libraries(tdsl_driver PUBLIC tdsl tdsl_frontend tdsl_settings
  PRIVATE tdsl_text Boost::headers CLI11::CLI11 Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS TDSL_VERSION="${PROJECT_VERSION}"
  COMPILE_OPTIONS -O0)
set_source_files_properties(staged/process.cpp PROPERTIES COMPILE_DEFINITIONS BOOST_PROCESS_USE_STD_FS)
# It measures the machine, which an unoptimized loop would not.
set_source_files_properties(machine.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

add_executable(tdsl_command main.cpp)
set_target_properties(tdsl_command PROPERTIES OUTPUT_NAME tdsl)
target_link_libraries(tdsl_command PRIVATE tdsl_driver)

# The command finds the headers at ../include, here as in an installed tree.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/tdsl ${PROJECT_BINARY_DIR}/include/tdsl SYMBOLIC)
