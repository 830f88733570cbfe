	.text
	.file	"tdsl"
	.section	.rodata.cst16,"aM",@progbits,16
	.p2align	4, 0x0                          // -- Begin function kernel_0
.LCPI0_0:
	.word	1                               // 0x1
	.word	2                               // 0x2
	.word	4                               // 0x4
	.word	8                               // 0x8
.LCPI0_1:
	.word	0                               // 0x0
	.word	1                               // 0x1
	.word	2                               // 0x2
	.word	3                               // 0x3
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	add	x9, x0, #3
	cmp	x9, #4
	b.hs	.LBB0_2
.LBB0_1:                                // %done
	mov	w0, wzr
	ret
.LBB0_2:                                // %loop.preheader
	mov	x8, xzr
	lsr	x9, x9, #2
	sub	x10, x0, #3
	adrp	x11, .LCPI0_0
	ldr	q0, [x11, :lo12:.LCPI0_0]
	mov	w11, #4                         // =0x4
	adrp	x12, .LCPI0_1
	ldr	q1, [x12, :lo12:.LCPI0_1]
	mov	x12, #-4                        // =0xfffffffffffffffc
	b	.LBB0_5
	.p2align	4, , 8
.LBB0_3:                                // %then
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	q3, [x3]
	ldr	q4, [x4]
	fmla	v4.4s, v3.4s, v2.4s
	str	q4, [x1]
.LBB0_4:                                // %after
                                        //   in Loop: Header=BB0_5 Depth=1
	sub	x9, x9, #1
	add	x1, x1, #16
	add	x4, x4, #16
	add	x3, x3, #16
	sub	x0, x0, #4
	add	x8, x8, #4
	cbz	x9, .LBB0_1
.LBB0_5:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	ld1r	{ v2.4s }, [x2]
	cmp	x8, x10
	b.lt	.LBB0_3
// %bb.6:                               // %else
                                        //   in Loop: Header=BB0_5 Depth=1
	cmp	x0, #4
	csel	x13, x0, x11, lt
	cmn	x13, #4
	csel	x13, x13, x12, gt
	dup	v3.4s, w13
	cmge	v5.4s, v1.4s, v3.4s
	xtn	v4.4h, v5.4s
	umaxv	h4, v4.4h
	fmov	w13, s4
	tbnz	w13, #0, .LBB0_12
// %bb.7:                               // %else7
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	q4, [x3]
.LBB0_8:                                // %after6
                                        //   in Loop: Header=BB0_5 Depth=1
	and	v5.16b, v5.16b, v0.16b
	addv	s5, v5.4s
	fmov	w13, s5
	tst	w13, #0xf
	b.ne	.LBB0_16
// %bb.9:                               // %else10
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	q5, [x4]
.LBB0_10:                               // %after9
                                        //   in Loop: Header=BB0_5 Depth=1
	tst	w13, #0xf
	fmla	v5.4s, v4.4s, v2.4s
	b.ne	.LBB0_20
// %bb.11:                              // %else13
                                        //   in Loop: Header=BB0_5 Depth=1
	str	q5, [x1]
	b	.LBB0_4
.LBB0_12:                               // %then5
                                        //   in Loop: Header=BB0_5 Depth=1
	cmgt	v4.4s, v3.4s, v1.4s
	and	v4.16b, v4.16b, v0.16b
	addv	s4, v4.4s
	fmov	w13, s4
	movi	v4.2d, #0000000000000000
	tbnz	w13, #0, .LBB0_24
// %bb.13:                              // %else11
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w13, #1, .LBB0_25
.LBB0_14:                               // %else14
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w13, #2, .LBB0_26
.LBB0_15:                               // %else17
                                        //   in Loop: Header=BB0_5 Depth=1
	tbz	w13, #3, .LBB0_8
	b	.LBB0_27
.LBB0_16:                               // %then8
                                        //   in Loop: Header=BB0_5 Depth=1
	cmgt	v5.4s, v3.4s, v1.4s
	and	v5.16b, v5.16b, v0.16b
	addv	s5, v5.4s
	fmov	w14, s5
	movi	v5.2d, #0000000000000000
	tbnz	w14, #0, .LBB0_28
// %bb.17:                              // %else24
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w14, #1, .LBB0_29
.LBB0_18:                               // %else27
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w14, #2, .LBB0_30
.LBB0_19:                               // %else30
                                        //   in Loop: Header=BB0_5 Depth=1
	tbz	w14, #3, .LBB0_10
	b	.LBB0_31
.LBB0_20:                               // %then11
                                        //   in Loop: Header=BB0_5 Depth=1
	cmgt	v2.4s, v3.4s, v1.4s
	and	v2.16b, v2.16b, v0.16b
	addv	s2, v2.4s
	fmov	w13, s2
	tbnz	w13, #0, .LBB0_32
// %bb.21:                              // %else36
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w13, #1, .LBB0_33
.LBB0_22:                               // %else38
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w13, #2, .LBB0_34
.LBB0_23:                               // %else40
                                        //   in Loop: Header=BB0_5 Depth=1
	tbz	w13, #3, .LBB0_4
	b	.LBB0_35
.LBB0_24:                               // %cond.load
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	s4, [x3]
	tbz	w13, #1, .LBB0_14
.LBB0_25:                               // %cond.load12
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x14, x3, #4
	ld1	{ v4.s }[1], [x14]
	tbz	w13, #2, .LBB0_15
.LBB0_26:                               // %cond.load16
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x14, x3, #8
	ld1	{ v4.s }[2], [x14]
	tbz	w13, #3, .LBB0_8
.LBB0_27:                               // %cond.load19
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x13, x3, #12
	ld1	{ v4.s }[3], [x13]
	b	.LBB0_8
.LBB0_28:                               // %cond.load23
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	s5, [x4]
	tbz	w14, #1, .LBB0_18
.LBB0_29:                               // %cond.load26
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x15, x4, #4
	ld1	{ v5.s }[1], [x15]
	tbz	w14, #2, .LBB0_19
.LBB0_30:                               // %cond.load29
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x15, x4, #8
	ld1	{ v5.s }[2], [x15]
	tbz	w14, #3, .LBB0_10
.LBB0_31:                               // %cond.load32
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x14, x4, #12
	ld1	{ v5.s }[3], [x14]
	b	.LBB0_10
.LBB0_32:                               // %cond.store
                                        //   in Loop: Header=BB0_5 Depth=1
	str	s5, [x1]
	tbz	w13, #1, .LBB0_22
.LBB0_33:                               // %cond.store37
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x14, x1, #4
	st1	{ v5.s }[1], [x14]
	tbz	w13, #2, .LBB0_23
.LBB0_34:                               // %cond.store39
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x14, x1, #8
	st1	{ v5.s }[2], [x14]
	tbz	w13, #3, .LBB0_4
.LBB0_35:                               // %cond.store41
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x13, x1, #12
	st1	{ v5.s }[3], [x13]
	b	.LBB0_4
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        // -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4                               // -- Begin function def_0
	.type	def_0,@function
def_0:                                  // @def_0
// %bb.0:                               // %entry
	str	x30, [sp, #-16]!                // 8-byte Folded Spill
	mov	x8, x2
	mov	x9, x1
	mov	x2, x0
	mov	x0, x4
	mov	x1, x3
	mov	x3, x9
	mov	x4, x8
	bl	kernel_0
	cmp	w0, #0
	csel	w0, wzr, w0, eq
	ldr	x30, [sp], #16                  // 8-byte Folded Reload
	ret
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        // -- End function
