# The installed tree, which can be moved: bin/, include/ and lib/ find each other by relative paths. The build tree has
# the same shape, and a project that adds this one as a subdirectory gets the same targets and functions.
include(CMakePackageConfigHelpers)
include(${CMAKE_CURRENT_LIST_DIR}/tdsl_add_model.cmake)

add_library(tdsl::tdsl ALIAS tdsl)
add_library(tdsl::frontend ALIAS tdsl_frontend)
add_library(tdsl::runtime ALIAS tdsl_runtime)
add_executable(tdsl::command ALIAS tdsl_command)
foreach(part frontend runtime command)
  set_target_properties(tdsl_${part} PROPERTIES EXPORT_NAME ${part})
endforeach()
target_compile_features(tdsl PUBLIC cxx_std_20)
# For a path that installing must change, CMake leaves room with empty entries, which mean the current folder.
set_target_properties(tdsl tdsl_frontend tdsl_command PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
# A wheel cannot hold the links that a versioned library comes with.
if(NOT SKBUILD)
  set_target_properties(tdsl tdsl_frontend PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
endif()

foreach(name tdsl tdsl-runtime)
  configure_file(cmake/${name}.pc.in lib/pkgconfig/${name}.pc @ONLY)
endforeach()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS tdsl tdsl_frontend tdsl_runtime tdsl_command EXPORT tdsl-targets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/tdsl DESTINATION include)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/pkgconfig DESTINATION lib)
install(FILES editors/tdsl.tmLanguage.json DESTINATION share/tdsl)
install(DIRECTORY frontend/gguf/architectures DESTINATION share/tdsl)
install(FILES LICENSE DESTINATION share/doc/tdsl RENAME copyright)
if(TDSL_WITH_LINKER)
  find_program(TDSL_LLD lld-19 REQUIRED)
  file(REAL_PATH ${TDSL_LLD} linker)
  install(PROGRAMS ${linker} DESTINATION libexec/tdsl RENAME lld)
endif()

write_basic_package_version_file(tdsl-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(EXPORT tdsl-targets NAMESPACE tdsl:: DESTINATION lib/cmake/tdsl)
install(FILES cmake/tdsl-config.cmake cmake/tdsl_add_model.cmake ${PROJECT_BINARY_DIR}/tdsl-config-version.cmake
  DESTINATION lib/cmake/tdsl)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tdsl authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps misses it, since it is found by a run path.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm19)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-19 | g++, lld-19")
include(CPack)
