# The loader and the registry, for programs that open built libraries.
add_library(tdsl_runtime STATIC loader/loader.c loader/registry.c)
target_include_directories(tdsl_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_options(tdsl_runtime PRIVATE -Wall -Wextra)
set_target_properties(tdsl_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(tdsl_runtime PUBLIC pthread ${CMAKE_DL_LIBS})

# What is built into each module: as bitcode for each architecture, which libtdsl holds as text.
find_program(TDSL_CLANG clang-19 HINTS /usr/lib/llvm-19/bin REQUIRED)
find_program(TDSL_LLVM_LINK llvm-link-19 HINTS /usr/lib/llvm-19/bin REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS module/*.c)
file(GLOB headers CONFIGURE_DEPENDS module/*.h)

foreach(architecture x86_64 aarch64 riscv64)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${architecture})
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM sources REPLACE ".*/(.*)\\.c" "\\1.bc" OUTPUT_VARIABLE parts)
  add_custom_command(
    OUTPUT ${folder}.inc
    COMMAND ${TDSL_CLANG} --target=${architecture}-unknown-linux-gnu -std=gnu11 -Os -fPIC -ffreestanding -nostdlibinc
            -fno-ident -fno-unwind-tables -fno-asynchronous-unwind-tables -fno-stack-protector -fno-vectorize
            -fno-slp-vectorize -Wall -Wextra -I${PROJECT_SOURCE_DIR} -emit-llvm -c ${sources}
    COMMAND ${TDSL_LLVM_LINK} ${parts} -o runtime.bc
    COMMAND ${CMAKE_COMMAND} -DINPUT=runtime.bc -DOUTPUT=${folder}.inc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${sources} ${headers} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    WORKING_DIRECTORY ${folder}
    COMMENT "Compiling the runtime for ${architecture}"
    VERBATIM)
  list(APPEND embedded ${folder}.inc)
endforeach()

# Modules that libtdsl loads into its own process share its copy of the pool.
add_library(tdsl_runtime_bitcode STATIC bitcode.c module/clock.c module/cpu_count.c module/pool.c ${embedded})
target_include_directories(tdsl_runtime_bitcode PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tdsl_runtime_bitcode PRIVATE tdsl_settings)
