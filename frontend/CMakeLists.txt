find_package(Boost 1.81 REQUIRED CONFIG)
find_package(ICU REQUIRED COMPONENTS uc i18n)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${PROJECT_SOURCE_DIR}/printer/*.cpp)
add_library(tdsl_frontend SHARED ${sources})
target_link_libraries(tdsl_frontend PUBLIC tdsl PRIVATE $<BUILD_INTERFACE:tdsl_settings> $<BUILD_INTERFACE:Boost::headers>)
target_link_libraries(tdsl_frontend PRIVATE $<BUILD_INTERFACE:ICU::uc> $<BUILD_INTERFACE:ICU::i18n>)

# ONNX's package file also wants libraries that we do not use, so only its schema is looked for.
find_package(Protobuf REQUIRED)
find_library(TDSL_ONNX_PROTO onnx_proto REQUIRED)
find_path(TDSL_ONNX_INCLUDE onnx/onnx_pb.h REQUIRED)
add_library(tdsl_onnx_schema INTERFACE)
target_compile_definitions(tdsl_onnx_schema INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_include_directories(tdsl_onnx_schema SYSTEM INTERFACE ${TDSL_ONNX_INCLUDE})
target_link_libraries(tdsl_onnx_schema INTERFACE ${TDSL_ONNX_PROTO} protobuf::libprotobuf)
target_link_libraries(tdsl_frontend PRIVATE $<BUILD_INTERFACE:tdsl_onnx_schema>)

find_package(nlohmann_json REQUIRED)
protobuf_generate_cpp(paddle_schema paddle_schema_header paddle/program.proto)
target_sources(tdsl_frontend PRIVATE ${paddle_schema} ${paddle_schema_header})
target_include_directories(tdsl_frontend SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tdsl_frontend PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

find_program(TDSL_FLATC flatc REQUIRED)
add_custom_command(
  OUTPUT schema_generated.h
  COMMAND ${TDSL_FLATC} --cpp --scoped-enums ${CMAKE_CURRENT_SOURCE_DIR}/tflite/schema.fbs
  DEPENDS tflite/schema.fbs
  VERBATIM)
target_sources(tdsl_frontend PRIVATE schema_generated.h)

# The architectures of language models are built in, as pairs of a name and a text.
file(GLOB architectures CONFIGURE_DEPENDS gguf/architectures/*.tdsl)
add_custom_command(
  OUTPUT architectures.inc
  COMMAND ${CMAKE_COMMAND} "-DINPUTS=${architectures}" -DOUTPUT=architectures.inc -P ${PROJECT_SOURCE_DIR}/cmake/embed_texts.cmake
  DEPENDS ${architectures} ${PROJECT_SOURCE_DIR}/cmake/embed_texts.cmake
  VERBATIM)
target_sources(tdsl_frontend PRIVATE architectures.inc)
