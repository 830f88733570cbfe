	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	ldr	w9, [x0]
	sxtw	x8, w9
	cmp	w9, #256
	b.hs	.LBB0_4
.LBB0_1:                                // %after
	adrp	x9, .Lzeros.64
	add	x9, x9, :lo12:.Lzeros.64
	add	x10, x3, x8, lsl #1
	cmp	w8, #255
	csel	x11, x9, x10, hi
	ldr	w12, [x0, #4]
	sxtw	x10, w12
	cmp	w12, #256
	b.hs	.LBB0_5
.LBB0_2:                                // %after2
	ldrsh	w11, [x11]
	add	x12, x3, x10, lsl #1
	cmp	w10, #255
	csel	x12, x9, x12, hi
	ldrsh	w13, [x12]
	ldr	w12, [x0, #8]
	cmp	w12, #256
	b.hs	.LBB0_6
.LBB0_3:                                // %after4
	cmp	w8, #255
	csel	w8, wzr, w11, hi
	cmp	w10, #255
	csel	w10, wzr, w13, hi
	add	w8, w8, w10
	add	x10, x3, w12, sxtw #1
	cmp	w12, #255
	csel	x9, x9, x10, hi
	ldrsh	w9, [x9]
	csel	w9, wzr, w9, hi
	add	w8, w8, w9
	str	w8, [x4]
	mov	w0, wzr
	ret
.LBB0_4:                                // %then
	ldr	w9, [x2]
	cmp	w9, w1
	csel	w9, w9, w1, gt
	str	w9, [x2]
	b	.LBB0_1
.LBB0_5:                                // %then1
	ldr	w12, [x2]
	cmp	w12, w1
	csel	w12, w12, w1, gt
	str	w12, [x2]
	b	.LBB0_2
.LBB0_6:                                // %then3
	ldr	w14, [x2]
	cmp	w14, w1
	csel	w14, w14, w1, gt
	str	w14, [x2]
	b	.LBB0_3
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        // -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4                               // -- Begin function def_0
	.type	def_0,@function
def_0:                                  // @def_0
// %bb.0:                               // %entry
	str	x30, [sp, #-16]!                // 8-byte Folded Spill
	mov	x4, x2
	mov	x3, x0
	str	wzr, [sp, #8]
	add	x2, sp, #8
	mov	x0, x1
	mov	w1, #64                         // =0x40
	bl	kernel_0
	ldr	w8, [sp, #8]
	cmp	w8, #0
	csel	w0, wzr, w8, eq
	ldr	x30, [sp], #16                  // 8-byte Folded Reload
	ret
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        // -- End function
