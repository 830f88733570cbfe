# Firmware for a Cortex-M4 with a network in it, which runs on QEMU's MPS2 board. FLOAT_ABI is soft or hard.
#
#   cmake -B build --toolchain cortex-m4.cmake -DFLOAT_ABI=hard -DCMAKE_PREFIX_PATH=<where tdsl is installed>
#   cmake --build build
#   qemu-system-arm -M mps2-an386 -nographic -semihosting -kernel build/firmware
cmake_minimum_required(VERSION 3.25)
project(firmware C)
find_package(tdsl REQUIRED)

add_executable(firmware main.c)
target_link_options(firmware PRIVATE -nostdlib -T${CMAKE_CURRENT_SOURCE_DIR}/board.ld -Wl,--gc-sections)

# FILE may as well be a .tflite file.
tdsl_add_model(firmware FILE xor_net.tdsl TRIPLE ${MODEL_TRIPLE} CPU ${MODEL_CPU} OPTIONS --ram 1024)
target_link_libraries(firmware PRIVATE gcc)
