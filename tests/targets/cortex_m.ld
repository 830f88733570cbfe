/* QEMU's Cortex-M boards, whose memory starts as zeros. There is no room for initialised variables: a module has none. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 512K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .data : { *(.data*) } > ram
  .bss : { *(.bss*) } > ram
  /DISCARD/ : { *(.ARM.exidx*) }
}
ASSERT(SIZEOF(.data) == 0, "a module has no initialised variables")
stack_top = ORIGIN(ram) + LENGTH(ram);
