	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4                               // -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               // @kernel_0
// %bb.0:                               // %entry
	mov	x8, xzr
	movi	v0.4h, #128
	.p2align	5, , 16
.LBB0_1:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	ldr	s1, [x1, x8]
	ushll	v1.8h, v1.8b, #0
	eor	v1.8b, v1.8b, v0.8b
	uzp1	v1.8b, v1.8b, v0.8b
	str	s1, [x0, x8]
	add	x8, x8, #4
	cmp	x8, #96
	b.ne	.LBB0_1
// %bb.2:                               // %done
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
                                        // kill: def $s0 killed $s0 def $q0
	movi	v1.2d, #0000000000000000
	movi	v2.2d, #0000000000000000
	movi	v3.2d, #0000000000000000
	add	x8, x1, #32
	mov	w9, #12                         // =0xc
	movi	v5.2d, #0000000000000000
	movi	v6.2d, #0000000000000000
	movi	v16.2d, #0000000000000000
	movi	v7.2d, #0000000000000000
	movi	v17.2d, #0000000000000000
	.p2align	5, , 16
.LBB1_1:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	add	x10, x0, #48
	ld1r	{ v4.4s }, [x0], #4
	ld1r	{ v18.4s }, [x10]
	ldp	q19, q20, [x8, #-32]
	sdot	v17.4s, v4.16b, v19.16b
	sdot	v16.4s, v4.16b, v20.16b
	sdot	v7.4s, v18.16b, v19.16b
	sdot	v6.4s, v18.16b, v20.16b
	ldp	q19, q20, [x8], #64
	sdot	v5.4s, v4.16b, v19.16b
	sdot	v3.4s, v18.16b, v19.16b
	sdot	v2.4s, v4.16b, v20.16b
	sdot	v1.4s, v18.16b, v20.16b
	subs	x9, x9, #1
	b.ne	.LBB1_1
// %bb.2:                               // %done
	ldp	q18, q19, [x3]
	and	w8, w4, #0xff
	dup	v4.4s, w8
	sub	v17.4s, v17.4s, v18.4s
	scvtf	v17.4s, v17.4s
	sub	v16.4s, v16.4s, v19.4s
	scvtf	v16.4s, v16.4s
	sub	v7.4s, v7.4s, v18.4s
	scvtf	v7.4s, v7.4s
	sub	v6.4s, v6.4s, v19.4s
	scvtf	v6.4s, v6.4s
	neg	v18.4s, v4.4s
	ldp	q19, q20, [x3, #32]
	sub	v5.4s, v5.4s, v19.4s
	scvtf	v5.4s, v5.4s
	movi	v21.2d, #0x0000ff000000ff
	scvtf	v18.4s, v18.4s
	sub	v3.4s, v3.4s, v19.4s
	scvtf	v3.4s, v3.4s
	eor	v19.16b, v4.16b, v21.16b
	ucvtf	v19.4s, v19.4s
	fmul	v17.4s, v17.4s, v0.s[0]
	fmul	v16.4s, v16.4s, v0.s[0]
	fmul	v7.4s, v7.4s, v0.s[0]
	fmul	v6.4s, v6.4s, v0.s[0]
	sub	v2.4s, v2.4s, v20.4s
	scvtf	v2.4s, v2.4s
	fmax	v17.4s, v17.4s, v18.4s
	fmax	v16.4s, v16.4s, v18.4s
	fmax	v7.4s, v7.4s, v18.4s
	fmax	v6.4s, v6.4s, v18.4s
	sub	v1.4s, v1.4s, v20.4s
	scvtf	v1.4s, v1.4s
	fmul	v5.4s, v5.4s, v0.s[0]
	fmul	v3.4s, v3.4s, v0.s[0]
	fmin	v17.4s, v17.4s, v19.4s
	fmin	v16.4s, v16.4s, v19.4s
	fmin	v7.4s, v7.4s, v19.4s
	fmin	v6.4s, v6.4s, v19.4s
	fmax	v5.4s, v5.4s, v18.4s
	fmax	v3.4s, v3.4s, v18.4s
	frintn	v17.4s, v17.4s
	frintn	v16.4s, v16.4s
	frintn	v7.4s, v7.4s
	frintn	v6.4s, v6.4s
	fmul	v2.4s, v2.4s, v0.s[0]
	fmul	v0.4s, v1.4s, v0.s[0]
	fmin	v1.4s, v5.4s, v19.4s
	fmin	v3.4s, v3.4s, v19.4s
	fcvtzs	v5.4s, v17.4s
	fcvtzs	v16.4s, v16.4s
	fcvtzs	v7.4s, v7.4s
	fcvtzs	v6.4s, v6.4s
	fmax	v2.4s, v2.4s, v18.4s
	fmax	v0.4s, v0.4s, v18.4s
	frintn	v1.4s, v1.4s
	frintn	v3.4s, v3.4s
	fmin	v2.4s, v2.4s, v19.4s
	fmin	v0.4s, v0.4s, v19.4s
	frintn	v2.4s, v2.4s
	frintn	v0.4s, v0.4s
	fcvtzs	v1.4s, v1.4s
	add	v5.4s, v5.4s, v4.4s
	add	v16.4s, v16.4s, v4.4s
	add	v7.4s, v7.4s, v4.4s
	add	v6.4s, v6.4s, v4.4s
	fcvtzs	v3.4s, v3.4s
	xtn	v5.4h, v5.4s
	xtn	v16.4h, v16.4s
	xtn	v7.4h, v7.4s
	xtn	v6.4h, v6.4s
	fcvtzs	v2.4s, v2.4s
	uzp1	v5.8b, v5.8b, v0.8b
	uzp1	v16.8b, v16.8b, v0.8b
	uzp1	v7.8b, v7.8b, v0.8b
	uzp1	v6.8b, v6.8b, v0.8b
	mov	v5.s[1], v16.s[0]
	add	v1.4s, v1.4s, v4.4s
	mov	v7.s[1], v6.s[0]
	add	v3.4s, v3.4s, v4.4s
	fcvtzs	v0.4s, v0.4s
	xtn	v1.4h, v1.4s
	xtn	v3.4h, v3.4s
	uzp1	v1.8b, v1.8b, v0.8b
	uzp1	v3.8b, v3.8b, v0.8b
	mov	v5.s[2], v1.s[0]
	add	v1.4s, v2.4s, v4.4s
	mov	v7.s[2], v3.s[0]
	add	v0.4s, v0.4s, v4.4s
	xtn	v1.4h, v1.4s
	xtn	v0.4h, v0.4s
	uzp1	v1.8b, v1.8b, v0.8b
	mov	v5.s[3], v1.s[0]
	uzp1	v0.8b, v0.8b, v0.8b
	mov	v7.s[3], v0.s[0]
	stp	q5, q7, [x2]
	mov	w0, wzr
	ret
.Lfunc_end1:
	.size	kernel_1, .Lfunc_end1-kernel_1
                                        // -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4                               // -- Begin function def_0
	.type	def_0,@function
def_0:                                  // @def_0
// %bb.0:                               // %entry
	str	x30, [sp, #-32]!                // 8-byte Folded Spill
	stp	x20, x19, [sp, #16]             // 16-byte Folded Spill
	mov	x19, x2
	mov	x20, x1
	mov	x1, x0
	mov	x0, x2
	bl	kernel_0
	adrp	x1, .Lweights
	add	x1, x1, :lo12:.Lweights
	adrp	x3, .Ldata
	add	x3, x3, :lo12:.Ldata
	movi	v0.2s, #59, lsl #24
	mov	x0, x19
	mov	x2, x20
	mov	w4, #128                        // =0x80
	bl	kernel_1
	mov	w0, wzr
	ldp	x20, x19, [sp, #16]             // 16-byte Folded Reload
	ldr	x30, [sp], #32                  // 8-byte Folded Reload
	ret
.Lfunc_end2:
	.size	def_0, .Lfunc_end2-def_0
                                        // -- End function
