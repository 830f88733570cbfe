# The loader and the registry, for programs that open built libraries.
add_library(tdsl_runtime STATIC loader/loader.c loader/registry.c)
target_include_directories(tdsl_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_options(tdsl_runtime PRIVATE -Wall -Wextra)
set_target_properties(tdsl_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(tdsl_runtime PUBLIC pthread ${CMAKE_DL_LIBS})

# What is built into each module: as bitcode for each architecture and system, which libtdsl holds as text.
find_program(TDSL_CLANG clang-19 HINTS /usr/lib/llvm-19/bin REQUIRED)
find_program(TDSL_LLVM_LINK llvm-link-19 HINTS /usr/lib/llvm-19/bin REQUIRED)
file(GLOB all_sources CONFIGURE_DEPENDS module/*.c)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS module/*.h)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)

function(tdsl_runtime_for name triple sources)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM sources REPLACE ".*/(.*)\\.c" "\\1.bc" OUTPUT_VARIABLE parts)
  add_custom_command(
    OUTPUT ${folder}.inc
    COMMAND ${TDSL_CLANG} --target=${triple} ${ARGN} -std=gnu11 -Os -ffreestanding -nostdlibinc -fno-ident
            -fno-unwind-tables -fno-asynchronous-unwind-tables -fno-stack-protector -fno-vectorize -fno-slp-vectorize
            -Wall -Wextra -I${PROJECT_SOURCE_DIR} -emit-llvm -c ${sources}
    COMMAND ${TDSL_LLVM_LINK} ${parts} -o runtime.bc
    COMMAND ${CMAKE_COMMAND} -DINPUT=runtime.bc -DOUTPUT=${folder}.inc -P ${embed}
    DEPENDS ${sources} ${headers} ${embed}
    WORKING_DIRECTORY ${folder}
    COMMENT "Compiling the runtime for ${name}"
    VERBATIM)
  set(embedded ${embedded} ${folder}.inc PARENT_SCOPE)
endfunction()

foreach(architecture x86_64 aarch64 riscv64)
  tdsl_runtime_for(${architecture}_linux ${architecture}-unknown-linux-gnu "${all_sources}" -fPIC)
endforeach()
tdsl_runtime_for(arm_linux armv7-unknown-linux-gnueabihf "${all_sources}" -fPIC -marm)
tdsl_runtime_for(x86_64_windows x86_64-w64-windows-gnu "${all_sources}")
tdsl_runtime_for(x86_64_apple x86_64-apple-macos11 "${all_sources}")
tdsl_runtime_for(aarch64_apple arm64-apple-ios13 "${all_sources}")
tdsl_runtime_for(wasm32_browser wasm32 ${CMAKE_CURRENT_SOURCE_DIR}/module/pool.c -matomics -mbulk-memory)

add_custom_command(
  OUTPUT javascript.inc
  COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/browser/module.mjs -DOUTPUT=javascript.inc -P ${embed}
  DEPENDS browser/module.mjs ${embed}
  VERBATIM)

# Modules that libtdsl loads into its own process share its copy of the pool.
add_library(tdsl_runtime_bitcode STATIC bitcode.c module/clock.c module/cpu_count.c module/pool.c ${embedded}
  javascript.inc)
target_include_directories(tdsl_runtime_bitcode PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tdsl_runtime_bitcode PRIVATE tdsl_settings)
