	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	movi	v0.2d, #0000000000000000
	movi	v1.2d, #0000000000000000
	add	x8, x0, #128
	add	x9, x1, #128
	movi	v2.2d, #0000000000000000
	mov	w10, #8                         // =0x8
	movi	v3.2d, #0000000000000000
	movi	v4.2d, #0000000000000000
	movi	v5.2d, #0000000000000000
	movi	v6.2d, #0000000000000000
	movi	v7.2d, #0000000000000000
	.p2align	5, , 16
.LBB0_1:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	ldur	s16, [x8, #-128]
	ldp	q19, q17, [x9, #-128]
	mov	x11, x8
	ld1r	{ v18.4s }, [x11], #4
	fmla	v7.4s, v19.4s, v16.s[0]
	fmla	v6.4s, v19.4s, v18.4s
	ldur	q19, [x9, #-96]
	fmla	v5.4s, v17.4s, v16.s[0]
	fmla	v4.4s, v17.4s, v18.4s
	fmla	v3.4s, v19.4s, v16.s[0]
	fmla	v2.4s, v19.4s, v18.4s
	ldp	q17, q19, [x9, #-80]
	fmla	v1.4s, v17.4s, v16.s[0]
	fmla	v0.4s, v17.4s, v18.4s
	ldp	s16, s17, [x8, #-124]
	fmla	v7.4s, v19.4s, v16.s[0]
	ldr	s18, [x11]
	fmla	v6.4s, v19.4s, v18.s[0]
	ldp	q19, q20, [x9, #-48]
	fmla	v5.4s, v19.4s, v16.s[0]
	fmla	v4.4s, v19.4s, v18.s[0]
	fmla	v3.4s, v20.4s, v16.s[0]
	fmla	v2.4s, v20.4s, v18.s[0]
	ldp	q19, q20, [x9, #-16]
	fmla	v1.4s, v19.4s, v16.s[0]
	fmla	v0.4s, v19.4s, v18.s[0]
	fmla	v7.4s, v20.4s, v17.s[0]
	ldp	s16, s18, [x8, #8]
	fmla	v6.4s, v20.4s, v16.s[0]
	ldp	q19, q20, [x9, #16]
	fmla	v5.4s, v19.4s, v17.s[0]
	fmla	v4.4s, v19.4s, v16.s[0]
	fmla	v3.4s, v20.4s, v17.s[0]
	fmla	v2.4s, v20.4s, v16.s[0]
	ldp	q19, q20, [x9, #48]
	fmla	v1.4s, v19.4s, v17.s[0]
	fmla	v0.4s, v19.4s, v16.s[0]
	ldur	s16, [x8, #-116]
	fmla	v7.4s, v20.4s, v16.s[0]
	fmla	v6.4s, v20.4s, v18.s[0]
	ldp	q17, q19, [x9, #80]
	fmla	v5.4s, v17.4s, v16.s[0]
	fmla	v4.4s, v17.4s, v18.s[0]
	fmla	v3.4s, v19.4s, v16.s[0]
	fmla	v2.4s, v19.4s, v18.s[0]
	ldr	q17, [x9, #112]
	fmla	v1.4s, v17.4s, v16.s[0]
	subs	x10, x10, #1
	add	x8, x8, #16
	add	x9, x9, #256
	fmla	v0.4s, v17.4s, v18.s[0]
	b.ne	.LBB0_1
// %bb.2:                               // %done
	ldp	q16, q17, [x3]
	fadd	v7.4s, v7.4s, v16.4s
	fadd	v6.4s, v6.4s, v16.4s
	fadd	v5.4s, v5.4s, v17.4s
	fadd	v4.4s, v4.4s, v17.4s
	ldp	q16, q17, [x3, #32]
	fadd	v3.4s, v3.4s, v16.4s
	fadd	v2.4s, v2.4s, v16.4s
	fadd	v1.4s, v1.4s, v17.4s
	movi	v16.2d, #0000000000000000
	fmax	v7.4s, v7.4s, v16.4s
	fmax	v6.4s, v6.4s, v16.4s
	fmax	v5.4s, v5.4s, v16.4s
	fmax	v4.4s, v4.4s, v16.4s
	stp	q7, q5, [x2]
	fmax	v3.4s, v3.4s, v16.4s
	fmax	v2.4s, v2.4s, v16.4s
	fmax	v1.4s, v1.4s, v16.4s
	stp	q6, q4, [x2, #64]
	stp	q3, q1, [x2, #32]
	fadd	v0.4s, v0.4s, v17.4s
	fmax	v0.4s, v0.4s, v16.4s
	stp	q2, q0, [x2, #96]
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
	mov	x2, x3
	mov	x3, x8
	bl	kernel_0
	mov	w0, wzr
	ldr	x30, [sp], #16                  // 8-byte Folded Reload
	ret
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        // -- End function
