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
	ldp	q1, q3, [x0]
	ldp	q2, q5, [x0, #32]
	mov	w8, #12                         // =0xc
	add	x9, x2, #32
	neg	v6.4s, v1.4s
	neg	v4.4s, v2.4s
	neg	v1.4s, v5.4s
	mov	v2.16b, v1.16b
	mov	v5.16b, v4.16b
	neg	v7.4s, v3.4s
	mov	v16.16b, v7.16b
	mov	v17.16b, v6.16b
	.p2align	5, , 16
.LBB1_1:                                // %loop
                                        // =>This Inner Loop Header: Depth=1
	add	x10, x1, #48
	ld1r	{ v3.4s }, [x1], #4
	ld1r	{ v18.4s }, [x10]
	ldp	q19, q20, [x9, #-32]
	sdot	v17.4s, v3.16b, v19.16b
	sdot	v16.4s, v3.16b, v20.16b
	sdot	v6.4s, v18.16b, v19.16b
	sdot	v7.4s, v18.16b, v20.16b
	ldp	q19, q20, [x9], #64
	sdot	v5.4s, v3.16b, v19.16b
	sdot	v4.4s, v18.16b, v19.16b
	sdot	v2.4s, v3.16b, v20.16b
	sdot	v1.4s, v18.16b, v20.16b
	subs	x8, x8, #1
	b.ne	.LBB1_1
// %bb.2:                               // %done
	and	w8, w4, #0xff
	dup	v3.4s, w8
	scvtf	v17.4s, v17.4s
	scvtf	v16.4s, v16.4s
	scvtf	v6.4s, v6.4s
	scvtf	v7.4s, v7.4s
	scvtf	v5.4s, v5.4s
	scvtf	v4.4s, v4.4s
	fmul	v17.4s, v17.4s, v0.s[0]
	fmul	v16.4s, v16.4s, v0.s[0]
	fmul	v6.4s, v6.4s, v0.s[0]
	neg	v18.4s, v3.4s
	scvtf	v18.4s, v18.4s
	movi	v19.2d, #0x0000ff000000ff
	fmul	v7.4s, v7.4s, v0.s[0]
	eor	v19.16b, v3.16b, v19.16b
	ucvtf	v19.4s, v19.4s
	fmax	v17.4s, v17.4s, v18.4s
	fmax	v16.4s, v16.4s, v18.4s
	fmax	v6.4s, v6.4s, v18.4s
	fmax	v7.4s, v7.4s, v18.4s
	scvtf	v2.4s, v2.4s
	scvtf	v1.4s, v1.4s
	fmul	v5.4s, v5.4s, v0.s[0]
	fmul	v4.4s, v4.4s, v0.s[0]
	fmin	v17.4s, v17.4s, v19.4s
	fmin	v16.4s, v16.4s, v19.4s
	fmin	v6.4s, v6.4s, v19.4s
	fmin	v7.4s, v7.4s, v19.4s
	fmax	v5.4s, v5.4s, v18.4s
	fmax	v4.4s, v4.4s, v18.4s
	frintn	v17.4s, v17.4s
	frintn	v16.4s, v16.4s
	frintn	v6.4s, v6.4s
	frintn	v7.4s, v7.4s
	fmul	v2.4s, v2.4s, v0.s[0]
	fmul	v0.4s, v1.4s, v0.s[0]
	fmin	v1.4s, v5.4s, v19.4s
	fmin	v4.4s, v4.4s, v19.4s
	fcvtzs	v5.4s, v17.4s
	fcvtzs	v16.4s, v16.4s
	fcvtzs	v6.4s, v6.4s
	fcvtzs	v7.4s, v7.4s
	fmax	v2.4s, v2.4s, v18.4s
	fmax	v0.4s, v0.4s, v18.4s
	frintn	v1.4s, v1.4s
	frintn	v4.4s, v4.4s
	fmin	v2.4s, v2.4s, v19.4s
	fmin	v0.4s, v0.4s, v19.4s
	frintn	v2.4s, v2.4s
	frintn	v0.4s, v0.4s
	fcvtzs	v1.4s, v1.4s
	add	v5.4s, v5.4s, v3.4s
	add	v16.4s, v16.4s, v3.4s
	add	v6.4s, v6.4s, v3.4s
	add	v7.4s, v7.4s, v3.4s
	fcvtzs	v4.4s, v4.4s
	xtn	v5.4h, v5.4s
	xtn	v16.4h, v16.4s
	xtn	v6.4h, v6.4s
	xtn	v7.4h, v7.4s
	fcvtzs	v2.4s, v2.4s
	uzp1	v5.8b, v5.8b, v0.8b
	uzp1	v16.8b, v16.8b, v0.8b
	uzp1	v6.8b, v6.8b, v0.8b
	uzp1	v7.8b, v7.8b, v0.8b
	mov	v5.s[1], v16.s[0]
	add	v1.4s, v1.4s, v3.4s
	mov	v6.s[1], v7.s[0]
	add	v4.4s, v4.4s, v3.4s
	fcvtzs	v0.4s, v0.4s
	xtn	v1.4h, v1.4s
	xtn	v4.4h, v4.4s
	uzp1	v1.8b, v1.8b, v0.8b
	uzp1	v4.8b, v4.8b, v0.8b
	mov	v5.s[2], v1.s[0]
	add	v1.4s, v2.4s, v3.4s
	mov	v6.s[2], v4.s[0]
	add	v0.4s, v0.4s, v3.4s
	xtn	v1.4h, v1.4s
	xtn	v0.4h, v0.4s
	uzp1	v1.8b, v1.8b, v0.8b
	mov	v5.s[3], v1.s[0]
	uzp1	v0.8b, v0.8b, v0.8b
	mov	v6.s[3], v0.s[0]
	stp	q5, q6, [x3]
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
	adrp	x0, .Ldata
	add	x0, x0, :lo12:.Ldata
	adrp	x2, .Lweights
	add	x2, x2, :lo12:.Lweights
	movi	v0.2s, #59, lsl #24
	mov	x1, x19
	mov	x3, x20
	mov	w4, #128                        // =0x80
	bl	kernel_1
	mov	w0, wzr
	ldp	x20, x19, [sp, #16]             // 16-byte Folded Reload
	ldr	x30, [sp], #32                  // 8-byte Folded Reload
	ret
.Lfunc_end2:
	.size	def_0, .Lfunc_end2-def_0
                                        // -- End function
