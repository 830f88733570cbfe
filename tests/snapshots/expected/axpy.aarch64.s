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
	lsr	x14, x0, #2
	cmp	x0, #4
	b.lo	.LBB0_3
// %bb.1:                               // %loop.preheader
	ld1r	{ v0.4s }, [x2]
	mov	x8, x3
	mov	x9, x4
	mov	x10, x1
	mov	x11, x14
	.p2align	5, , 16
.LBB0_2:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	ldr	q1, [x8], #16
	ldr	q2, [x9], #16
	fmla	v2.4s, v1.4s, v0.4s
	str	q2, [x10], #16
	subs	x11, x11, #1
	b.ne	.LBB0_2
.LBB0_3:                                // %done
	add	x8, x0, #3
	lsr	x8, x8, #2
	sub	x8, x8, x14
	cmp	x8, #1
	b.lt	.LBB0_36
// %bb.4:                               // %loop1.preheader
	ld1r	{ v0.4s }, [x2]
	add	x9, x1, x14, lsl #4
	mov	w10, #4                         // =0x4
	add	x11, x4, x14, lsl #4
	mov	x12, #-4                        // =0xfffffffffffffffc
	adrp	x15, .LCPI0_0
	add	x13, x3, x14, lsl #4
	ldr	q1, [x15, :lo12:.LCPI0_0]
	adrp	x15, .LCPI0_1
	sub	x14, x0, x14, lsl #2
	ldr	q2, [x15, :lo12:.LCPI0_1]
	.p2align	5, , 16
.LBB0_5:                                // %loop1
                                        // =>This Inner Loop Header: Depth=1
	mov	x15, x14
	subs	x14, x14, #4
	csel	x15, x15, x10, lt
	cmn	x15, #4
	csel	x15, x15, x12, gt
	dup	v3.4s, w15
	cmge	v5.4s, v2.4s, v3.4s
	xtn	v4.4h, v5.4s
	umaxv	h4, v4.4h
	fmov	w15, s4
	tbnz	w15, #0, .LBB0_12
// %bb.6:                               // %else
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	q4, [x13]
.LBB0_7:                                // %after
                                        //   in Loop: Header=BB0_5 Depth=1
	and	v5.16b, v5.16b, v1.16b
	addv	s5, v5.4s
	fmov	w15, s5
	tst	w15, #0xf
	b.ne	.LBB0_16
// %bb.8:                               // %else10
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	q5, [x11]
.LBB0_9:                                // %after9
                                        //   in Loop: Header=BB0_5 Depth=1
	tst	w15, #0xf
	fmla	v5.4s, v4.4s, v0.4s
	b.ne	.LBB0_20
// %bb.10:                              // %else13
                                        //   in Loop: Header=BB0_5 Depth=1
	str	q5, [x9]
.LBB0_11:                               // %after12
                                        //   in Loop: Header=BB0_5 Depth=1
	sub	x8, x8, #1
	add	x9, x9, #16
	add	x11, x11, #16
	add	x13, x13, #16
	cbnz	x8, .LBB0_5
	b	.LBB0_36
.LBB0_12:                               // %then
                                        //   in Loop: Header=BB0_5 Depth=1
	cmgt	v4.4s, v3.4s, v2.4s
	and	v4.16b, v4.16b, v1.16b
	addv	s4, v4.4s
	fmov	w15, s4
	movi	v4.2d, #0000000000000000
	tbnz	w15, #0, .LBB0_24
// %bb.13:                              // %else19
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w15, #1, .LBB0_25
.LBB0_14:                               // %else21
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w15, #2, .LBB0_26
.LBB0_15:                               // %else24
                                        //   in Loop: Header=BB0_5 Depth=1
	tbz	w15, #3, .LBB0_7
	b	.LBB0_27
.LBB0_16:                               // %then8
                                        //   in Loop: Header=BB0_5 Depth=1
	cmgt	v5.4s, v3.4s, v2.4s
	and	v5.16b, v5.16b, v1.16b
	addv	s5, v5.4s
	fmov	w16, s5
	movi	v5.2d, #0000000000000000
	tbnz	w16, #0, .LBB0_28
// %bb.17:                              // %else31
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w16, #1, .LBB0_29
.LBB0_18:                               // %else34
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w16, #2, .LBB0_30
.LBB0_19:                               // %else37
                                        //   in Loop: Header=BB0_5 Depth=1
	tbz	w16, #3, .LBB0_9
	b	.LBB0_31
.LBB0_20:                               // %then11
                                        //   in Loop: Header=BB0_5 Depth=1
	cmgt	v3.4s, v3.4s, v2.4s
	and	v3.16b, v3.16b, v1.16b
	addv	s3, v3.4s
	fmov	w15, s3
	tbnz	w15, #0, .LBB0_32
// %bb.21:                              // %else43
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w15, #1, .LBB0_33
.LBB0_22:                               // %else45
                                        //   in Loop: Header=BB0_5 Depth=1
	tbnz	w15, #2, .LBB0_34
.LBB0_23:                               // %else47
                                        //   in Loop: Header=BB0_5 Depth=1
	tbz	w15, #3, .LBB0_11
	b	.LBB0_35
.LBB0_24:                               // %cond.load
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	s4, [x13]
	tbz	w15, #1, .LBB0_14
.LBB0_25:                               // %cond.load20
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x16, x13, #4
	ld1	{ v4.s }[1], [x16]
	tbz	w15, #2, .LBB0_15
.LBB0_26:                               // %cond.load23
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x16, x13, #8
	ld1	{ v4.s }[2], [x16]
	tbz	w15, #3, .LBB0_7
.LBB0_27:                               // %cond.load26
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x15, x13, #12
	ld1	{ v4.s }[3], [x15]
	b	.LBB0_7
.LBB0_28:                               // %cond.load30
                                        //   in Loop: Header=BB0_5 Depth=1
	ldr	s5, [x11]
	tbz	w16, #1, .LBB0_18
.LBB0_29:                               // %cond.load33
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x17, x11, #4
	ld1	{ v5.s }[1], [x17]
	tbz	w16, #2, .LBB0_19
.LBB0_30:                               // %cond.load36
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x17, x11, #8
	ld1	{ v5.s }[2], [x17]
	tbz	w16, #3, .LBB0_9
.LBB0_31:                               // %cond.load39
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x16, x11, #12
	ld1	{ v5.s }[3], [x16]
	b	.LBB0_9
.LBB0_32:                               // %cond.store
                                        //   in Loop: Header=BB0_5 Depth=1
	str	s5, [x9]
	tbz	w15, #1, .LBB0_22
.LBB0_33:                               // %cond.store44
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x16, x9, #4
	st1	{ v5.s }[1], [x16]
	tbz	w15, #2, .LBB0_23
.LBB0_34:                               // %cond.store46
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x16, x9, #8
	st1	{ v5.s }[2], [x16]
	tbz	w15, #3, .LBB0_11
.LBB0_35:                               // %cond.store48
                                        //   in Loop: Header=BB0_5 Depth=1
	add	x15, x9, #12
	st1	{ v5.s }[3], [x15]
	b	.LBB0_11
.LBB0_36:                               // %done2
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
	mov	x8, x2
	mov	x9, x1
	mov	x2, x0
	mov	x0, x4
	mov	x1, x3
	mov	x3, x9
	mov	x4, x8
	bl	kernel_0
	mov	w0, wzr
	ldr	x30, [sp], #16                  // 8-byte Folded Reload
	ret
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        // -- End function
