cmake_minimum_required(VERSION 3.25)
project(tdsl VERSION 0.2.0 DESCRIPTION "A tensor compiler" LANGUAGES C CXX)

option(TDSL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TDSL_PYTHON "Build the Python package; it needs nanobind" OFF)
option(TDSL_WITH_LINKER "Install a copy of LLD, for a system that has none" OFF)
option(TDSL_FUZZ "Build everything under ASan and UBSan, and the fuzzers" OFF)
option(TDSL_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(fmt REQUIRED)

# What every target of the project is compiled with. Contraction is off so that folding rounds alike on every host.
add_library(tdsl_settings INTERFACE)
target_include_directories(tdsl_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(tdsl_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off $<$<BOOL:${TDSL_WERROR}>:-Werror>)
target_link_libraries(tdsl_settings INTERFACE fmt::fmt)

if(TDSL_FUZZ)
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only)
  # As a shared library, so that generators and Python can load the instrumented libraries too.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
    OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(GET sanitizer_runtime PARENT_PATH sanitizer_folder)
  add_link_options(-fsanitize=address,undefined -shared-libsan LINKER:-rpath,${sanitizer_folder})
  set(sanitizer_libraries "${sanitizer_runtime} -Wl,-rpath,${sanitizer_folder} ")
endif()

add_subdirectory(runtime)
add_subdirectory(runtime/text)
add_subdirectory(tensor)
add_subdirectory(frontend)
add_subdirectory(driver)
if(TDSL_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/install.cmake)

if(TDSL_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tools)
  add_subdirectory(bench)
endif()
