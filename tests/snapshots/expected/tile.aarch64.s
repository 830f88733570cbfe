	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	mov	x8, xzr
	movi	v0.2d, #0000000000000000
	movi	v1.2d, #0000000000000000
	movi	v2.2d, #0000000000000000
	movi	v3.2d, #0000000000000000
	movi	v4.2d, #0000000000000000
	movi	v5.2d, #0000000000000000
	movi	v6.2d, #0000000000000000
	movi	v7.2d, #0000000000000000
	movi	v16.2d, #0000000000000000
	movi	v17.2d, #0000000000000000
	movi	v18.2d, #0000000000000000
	movi	v19.2d, #0000000000000000
	movi	v20.2d, #0000000000000000
	movi	v21.2d, #0000000000000000
	movi	v22.2d, #0000000000000000
	mov	x9, x0
	movi	v23.2d, #0000000000000000
	.p2align	5, , 16
.LBB0_1:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	ld1r	{ v24.4s }, [x9], #4
	add	x10, x1, x8
	ldp	q26, q25, [x10, #32]
	fmla	v22.4s, v26.4s, v24.4s
	ldp	q27, q28, [x10]
	fmla	v21.4s, v28.4s, v24.4s
	fmla	v20.4s, v27.4s, v24.4s
	fmla	v23.4s, v25.4s, v24.4s
	ldr	s24, [x0, #256]
	fmla	v18.4s, v26.4s, v24.s[0]
	fmla	v17.4s, v28.4s, v24.s[0]
	fmla	v16.4s, v27.4s, v24.s[0]
	fmla	v19.4s, v25.4s, v24.s[0]
	ldr	s24, [x0, #512]
	fmla	v6.4s, v26.4s, v24.s[0]
	fmla	v5.4s, v28.4s, v24.s[0]
	fmla	v4.4s, v27.4s, v24.s[0]
	fmla	v7.4s, v25.4s, v24.s[0]
	ldr	s24, [x0, #768]
	fmla	v2.4s, v26.4s, v24.s[0]
	fmla	v1.4s, v28.4s, v24.s[0]
	fmla	v0.4s, v27.4s, v24.s[0]
	add	x8, x8, #64
	cmp	x8, #1, lsl #12                 // =4096
	mov	x0, x9
	fmla	v3.4s, v25.4s, v24.s[0]
	b.ne	.LBB0_1
// %bb.2:                               // %done
	stp	q20, q21, [x2]
	stp	q22, q23, [x2, #32]
	stp	q16, q17, [x2, #64]
	stp	q18, q19, [x2, #96]
	stp	q4, q5, [x2, #128]
	stp	q6, q7, [x2, #160]
	stp	q0, q1, [x2, #192]
	stp	q2, q3, [x2, #224]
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
	bl	kernel_0
	mov	w0, wzr
	ldr	x30, [sp], #16                  // 8-byte Folded Reload
	ret
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        // -- End function
