add_compile_options(-O0)
add_executable(describe_operators describe_operators.cpp)
target_link_libraries(describe_operators PRIVATE tdsl tdsl_settings)

set(describe ${CMAKE_COMMAND} -DTOOL=$<TARGET_FILE:describe_operators> -DROOT=${PROJECT_SOURCE_DIR})
add_custom_target(update_operators
  COMMAND ${describe} -DUPDATE=ON -P ${CMAKE_CURRENT_SOURCE_DIR}/describe_operators.cmake
  DEPENDS describe_operators)
add_test(NAME operators_described COMMAND ${describe} -P ${CMAKE_CURRENT_SOURCE_DIR}/describe_operators.cmake)
