# find_package(tdsl) gives the function tdsl_add_model, and the targets tdsl::command, tdsl::tdsl (the tensor library),
# tdsl::frontend (the parser and the importers) and tdsl::runtime (the loader, for C).
include(${CMAKE_CURRENT_LIST_DIR}/tdsl-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tdsl_add_model.cmake)
