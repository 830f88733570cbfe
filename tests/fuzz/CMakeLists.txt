# Without TDSL_FUZZ the targets are only compiled, so that they keep up with the readers. scripts/fuzz runs them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM reader)
  if(TDSL_FUZZ)
    add_executable(fuzz_${reader} ${source})
    # libFuzzer brings the C++ library, which must not come before the sanitizers' runtime.
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer -nostdlib++)
    target_link_libraries(fuzz_${reader} PRIVATE stdc++)
  else()
    add_library(fuzz_${reader} OBJECT ${source})
  endif()
  target_link_libraries(fuzz_${reader} PRIVATE tdsl_settings tdsl_frontend tdsl_onnx_schema tdsl_text)
endforeach()
