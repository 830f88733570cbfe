find_package(doctest REQUIRED)

# Most tests take longer to optimise than to run.
add_compile_options(-O0)

add_library(tdsl_test_main OBJECT support/main.cpp)
target_link_libraries(tdsl_test_main PUBLIC tdsl_settings doctest::doctest)

# One program, test_<folder>, from the C++ files of a folder.
function(tdsl_test_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE tdsl_test_main ${ARGN})
  add_test(NAME ${folder} COMMAND test_${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

find_package(Eigen3 REQUIRED NO_MODULE)
tdsl_test_suite(arith tdsl)
tdsl_test_suite(array tdsl)
tdsl_test_suite(reference tdsl Eigen3::Eigen)
tdsl_test_suite(codegen tdsl tdsl_runtime)
tdsl_test_suite(runtime pthread)
file(GLOB runtime_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/module/*.c)
target_sources(test_runtime PRIVATE ${runtime_sources})
tdsl_test_suite(driver tdsl_driver)
tdsl_test_suite(export tdsl)

add_executable(run_onnx_tests onnx/run_onnx_tests.cpp)
target_link_libraries(run_onnx_tests PRIVATE tdsl_frontend tdsl_settings tdsl_onnx_schema)
tdsl_test_suite(ops tdsl)

file(GLOB sources CONFIGURE_DEPENDS property/*.cpp)
add_executable(random_programs ${sources})
target_link_libraries(random_programs PRIVATE tdsl_settings tdsl_frontend)
add_test(NAME random_programs COMMAND random_programs)
tdsl_test_suite(frontend tdsl_frontend)
tdsl_test_suite(paddle tdsl_frontend)

add_executable(example_distances ${PROJECT_SOURCE_DIR}/examples/distances.cpp)
target_link_libraries(example_distances PRIVATE tdsl_settings tdsl)

add_subdirectory(fuzz)
