find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind REQUIRED CONFIG)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tdsl)
nanobind_add_module(tdsl_python NB_SUPPRESS_WARNINGS core.cpp)
target_link_libraries(tdsl_python PRIVATE tdsl_driver)
target_compile_definitions(tdsl_python PRIVATE TDSL_VERSION="${PROJECT_VERSION}")
set_target_properties(tdsl_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH "$ORIGIN/lib" INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS tdsl_python LIBRARY DESTINATION .)
endif()

# With build/python on its path, Python imports the package as a wheel would hold it.
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS tdsl/*.py)
foreach(source ${sources} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
