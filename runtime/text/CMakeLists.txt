# Tokenizing and sampling: for this machine, and as bitcode for built libraries. The code needs no system and no
# particular architecture, so it is compiled once for each width of pointer.
set(sources compose.c merge.c pieces.c sample.c tokens.c)
list(TRANSFORM sources REPLACE "\\.c" ".bc" OUTPUT_VARIABLE parts)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
file(GLOB headers CONFIGURE_DEPENDS *.h)
add_library(tdsl_text STATIC ${sources} bitcode.c)
target_include_directories(tdsl_text PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tdsl_text PRIVATE tdsl_settings)

foreach(bits 32 64)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/text${bits})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}.inc
    COMMAND ${TDSL_CLANG} --target=wasm${bits} -std=gnu11 -O2 -ffreestanding -nostdlibinc -fno-ident -fvisibility=default
            -ffp-contract=off -fno-vectorize -fno-slp-vectorize -I${PROJECT_SOURCE_DIR} -emit-llvm -c ${sources}
    COMMAND ${TDSL_LLVM_LINK} ${parts} -o text.bc
    COMMAND ${CMAKE_COMMAND} -DINPUT=text.bc -DOUTPUT=${folder}.inc -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${sources} ${headers} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    WORKING_DIRECTORY ${folder}
    COMMENT "Compiling the text functions for ${bits} bits"
    VERBATIM)
  target_sources(tdsl_text PRIVATE ${folder}.inc)
endforeach()
