# A toolchain file for arm-none-eabi-gcc. The model must be built for the same core and the same way to pass floats.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(MODEL_CPU cortex-m4)
if(FLOAT_ABI STREQUAL "hard")
  set(CMAKE_C_FLAGS_INIT "-mcpu=${MODEL_CPU} -mfloat-abi=hard")
  set(MODEL_TRIPLE thumbv7em-none-eabihf)
else()
  set(CMAKE_C_FLAGS_INIT "-mcpu=${MODEL_CPU} -mfloat-abi=soft")
  set(MODEL_TRIPLE thumbv7em-none-eabi)
endif()
