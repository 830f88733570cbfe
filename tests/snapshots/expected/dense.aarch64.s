	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	mov	x8, xzr
	.p2align	4, , 8
.LBB0_1:                                // %loop
                                        // =>This Loop Header: Depth=1
                                        //     Child Loop BB0_2 Depth 2
                                        //       Child Loop BB0_3 Depth 3
	mov	x9, xzr
	add	x10, x2, x8, lsl #6
	mov	x11, x1
	.p2align	4, , 8
.LBB0_2:                                // %loop1
                                        //   Parent Loop BB0_1 Depth=1
                                        // =>  This Loop Header: Depth=2
                                        //       Child Loop BB0_3 Depth 3
	mov	x12, xzr
	movi	d0, #0000000000000000
	mov	x13, x11
	.p2align	4, , 8
.LBB0_3:                                // %loop3
                                        //   Parent Loop BB0_1 Depth=1
                                        //     Parent Loop BB0_2 Depth=2
                                        // =>    This Inner Loop Header: Depth=3
	ldr	s1, [x0, x12]
	ldr	s2, [x13], #64
	fmadd	s0, s1, s2, s0
	add	x12, x12, #4
	cmp	x12, #128
	b.ne	.LBB0_3
// %bb.4:                               // %done4
                                        //   in Loop: Header=BB0_2 Depth=2
	str	s0, [x10, x9, lsl #2]
	add	x9, x9, #1
	add	x11, x11, #4
	cmp	x9, #16
	b.ne	.LBB0_2
// %bb.5:                               // %done2
                                        //   in Loop: Header=BB0_1 Depth=1
	add	x8, x8, #1
	add	x0, x0, #128
	cmp	x8, #2
	b.ne	.LBB0_1
// %bb.6:                               // %done
	mov	w0, wzr
	ret
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        // -- End function
	.section	.text.kernel_1,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_1
	.type	kernel_1,@function
kernel_1:                               // @kernel_1
// %bb.0:                               // %entry
	mov	x8, xzr
	.p2align	4, , 8
.LBB1_1:                                // %loop
                                        // =>This Loop Header: Depth=1
                                        //     Child Loop BB1_2 Depth 2
	mov	x9, xzr
	.p2align	4, , 8
.LBB1_2:                                // %loop1
                                        //   Parent Loop BB1_1 Depth=1
                                        // =>  This Inner Loop Header: Depth=2
	ldr	s0, [x1, x9]
	ldr	s1, [x2, x9]
	fadd	s0, s0, s1
	str	s0, [x0, x9]
	add	x9, x9, #4
	cmp	x9, #64
	b.ne	.LBB1_2
// %bb.3:                               // %done2
                                        //   in Loop: Header=BB1_1 Depth=1
	add	x8, x8, #1
	add	x0, x0, #64
	add	x1, x1, #64
	cmp	x8, #2
	b.ne	.LBB1_1
// %bb.4:                               // %done
	mov	w0, wzr
	ret
.Lfunc_end1:
	.size	kernel_1, .Lfunc_end1-kernel_1
                                        // -- End function
	.section	.text.kernel_2,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_2
	.type	kernel_2,@function
kernel_2:                               // @kernel_2
// %bb.0:                               // %entry
	mov	x8, xzr
	movi	d0, #0000000000000000
	.p2align	4, , 8
.LBB2_1:                                // %loop
                                        // =>This Loop Header: Depth=1
                                        //     Child Loop BB2_2 Depth 2
	mov	x9, xzr
	.p2align	4, , 8
.LBB2_2:                                // %loop1
                                        //   Parent Loop BB2_1 Depth=1
                                        // =>  This Inner Loop Header: Depth=2
	ldr	s1, [x1, x9]
	fmax	s1, s1, s0
	str	s1, [x0, x9]
	add	x9, x9, #4
	cmp	x9, #64
	b.ne	.LBB2_2
// %bb.3:                               // %done2
                                        //   in Loop: Header=BB2_1 Depth=1
	add	x8, x8, #1
	add	x0, x0, #64
	add	x1, x1, #64
	cmp	x8, #2
	b.ne	.LBB2_1
// %bb.4:                               // %done
	mov	w0, wzr
	ret
.Lfunc_end2:
	.size	kernel_2, .Lfunc_end2-kernel_2
                                        // -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4                               // -- Begin function def_0
	.type	def_0,@function
def_0:                                  // @def_0
// %bb.0:                               // %entry
	stp	x30, x21, [sp, #-32]!           // 16-byte Folded Spill
	stp	x20, x19, [sp, #16]             // 16-byte Folded Spill
	mov	x20, x4
	mov	x19, x3
	mov	x21, x2
	mov	x2, x4
	bl	kernel_0
	cbnz	w0, .LBB3_3
// %bb.1:                               // %passed
	add	x0, x20, #128
	mov	x1, x20
	mov	x2, x21
	bl	kernel_1
	cbnz	w0, .LBB3_3
// %bb.2:                               // %passed2
	add	x1, x20, #128
	mov	x0, x19
	bl	kernel_2
.LBB3_3:                                // %common.ret
	ldp	x20, x19, [sp, #16]             // 16-byte Folded Reload
	ldp	x30, x21, [sp], #32             // 16-byte Folded Reload
	ret
.Lfunc_end3:
	.size	def_0, .Lfunc_end3-def_0
                                        // -- End function
