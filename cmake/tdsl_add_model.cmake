# tdsl_add_model(<target> [FILE] <file> [MODULE <name>] [TRIPLE <triple>] [CPU <name>] [THREADS <n>] [OPTIONS <word>...])
#
# Compiles a .tdsl program or a model at build time, and again whenever it, a file that it reads or tdsl changes.
# If <target> exists it gets the header and links the code. Else it is made: a library for others to link.
# MODULE defaults to the program's `module` line, or the file's stem. OPTIONS go to `tdsl build`.
# The macro TDSL_<MODULE>_WEIGHTS_PATH says where the build puts the weights file, if the model has one.
function(tdsl_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 model "" "FILE;MODULE;TRIPLE;CPU;THREADS" "OPTIONS")
  if(NOT DEFINED model_FILE)
    list(POP_FRONT model_UNPARSED_ARGUMENTS model_FILE)
  endif()
  if(NOT DEFINED model_FILE OR model_UNPARSED_ARGUMENTS OR model_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: tdsl_add_model(<target> FILE <file> [MODULE <name>] [TRIPLE <triple>] [CPU <name>] "
                        "[THREADS <n>] [OPTIONS <word>...])")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT DEFINED model_TRIPLE)
    message(FATAL_ERROR "tdsl_add_model(${target}) needs a TRIPLE in a cross build")
  endif()
  get_filename_component(file "${model_FILE}" ABSOLUTE)

  if(NOT DEFINED model_MODULE)
    get_filename_component(model_MODULE "${file}" NAME_WLE)
    if(file MATCHES "\\.[Tt][Dd][Ss][Ll]$" AND EXISTS "${file}")
      file(STRINGS "${file}" declaration REGEX "^[ \t]*module[ \t]" LIMIT_COUNT 1 ENCODING UTF-8)
      if(declaration MATCHES "module[ \t]+([A-Za-z0-9_]+)")
        set(model_MODULE ${CMAKE_MATCH_1})
      endif()
    endif()
  endif()
  string(REGEX REPLACE "[^A-Za-z0-9_]" "_" module "${model_MODULE}")

  set(options --direct --force --module ${module} ${model_OPTIONS})
  if(DEFINED model_TRIPLE)
    list(APPEND options --target ${model_TRIPLE})
  endif()
  if(DEFINED model_CPU)
    list(APPEND options --cpu ${model_CPU})
  endif()
  if(DEFINED model_THREADS)
    list(APPEND options --threads ${model_THREADS})
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/tdsl_models/${target}")
  set(weights "${folder}/${module}.weights")
  set(archive "${folder}/lib${module}.a")
  if(model_TRIPLE MATCHES "windows|win32" AND NOT model_TRIPLE MATCHES "gnu")
    set(archive "${folder}/${module}.lib")
  endif()
  set(outputs "${folder}/${module}.h" "${archive}")
  if("--weights-file" IN_LIST options)
    list(APPEND outputs "${weights}")
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND tdsl::command build "${file}" -o "${folder}" --depfile "${folder}/${module}.d" ${options}
    DEPENDS "${file}" tdsl::command "$<TARGET_FILE:tdsl::tdsl>" "$<TARGET_FILE:tdsl::frontend>"
    DEPFILE "${folder}/${module}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${model_FILE}"
    VERBATIM)
  add_custom_target(${target}_${module}_model DEPENDS ${outputs})

  if(NOT TARGET ${target})
    add_library(${target} INTERFACE)
  endif()
  get_target_property(type ${target} TYPE)
  set(scope PUBLIC)
  if(type STREQUAL INTERFACE_LIBRARY)
    set(scope INTERFACE)
  endif()
  add_dependencies(${target} ${target}_${module}_model)
  target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${folder}>")
  string(TOUPPER "TDSL_${module}_WEIGHTS_PATH" macro)
  target_compile_definitions(${target} ${scope} "$<BUILD_INTERFACE:${macro}=\"${weights}\">")
  set(libraries "${archive}" $<$<PLATFORM_ID:Linux,Android>:m> $<$<PLATFORM_ID:Linux>:pthread>)
  # By property, since target_link_libraries would commit the caller to one of its two signatures.
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  if(scope STREQUAL PUBLIC)
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  endif()
endfunction()
