find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP QUIET COMPONENTS CXX)

add_library(eigen_gemm MODULE EXCLUDE_FROM_ALL eigen_gemm.cpp)
target_compile_options(eigen_gemm PRIVATE -O3 -march=native)
target_link_libraries(eigen_gemm PRIVATE Eigen3::Eigen $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
