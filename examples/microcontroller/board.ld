/* QEMU's MPS2 AN386 board, whose memory starts as zeros. On a real one, use the vendor's script and start-up code. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 256K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .bss : { *(.bss*) } > ram
  /DISCARD/ : { *(.ARM.exidx*) }
}
stack_top = ORIGIN(ram) + LENGTH(ram);
