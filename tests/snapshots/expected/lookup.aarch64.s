	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	mov	x9, xzr
	mov	w8, wzr
	mov	w10, #64                        // =0x40
	adrp	x11, .Lzeros.64
	add	x11, x11, :lo12:.Lzeros.64
	.p2align	4, , 8
.LBB0_1:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	ldr	w12, [x0, x9]
	cmp	w12, #256
	b.hs	.LBB0_3
.LBB0_2:                                // %after
                                        //   in Loop: Header=BB0_1 Depth=1
	sxtw	x12, w12
	add	x13, x2, x12, lsl #1
	cmp	w12, #255
	csel	x12, x11, x13, hi
	ldrsh	w12, [x12]
	csel	w12, wzr, w12, hi
	add	w8, w8, w12
	add	x9, x9, #4
	cmp	x9, #12
	b.ne	.LBB0_1
	b	.LBB0_4
.LBB0_3:                                // %then
                                        //   in Loop: Header=BB0_1 Depth=1
	ldr	w13, [x1]
	cmp	w13, #64
	csel	w13, w13, w10, gt
	str	w13, [x1]
	b	.LBB0_2
.LBB0_4:                                // %done
	str	w8, [x3]
	mov	w0, wzr
	ret
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        // -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4                               // -- Begin function def_0
	.type	def_0,@function
def_0:                                  // @def_0
// %bb.0:                               // %entry
	str	x30, [sp, #-16]!                // 8-byte Folded Spill
	mov	x3, x2
	mov	x8, x1
	mov	x2, x0
	str	wzr, [sp, #8]
	add	x1, sp, #8
	mov	x0, x8
	bl	kernel_0
	cbnz	w0, .LBB1_2
// %bb.1:                               // %passed
	ldr	w8, [sp, #8]
	cmp	w8, #0
	csel	w0, w8, wzr, ne
.LBB1_2:                                // %common.ret
	ldr	x30, [sp], #16                  // 8-byte Folded Reload
	ret
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        // -- End function
