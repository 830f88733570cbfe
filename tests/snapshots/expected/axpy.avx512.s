	.text
	.file	"tdsl"
	.section	.rodata.cst16,"aM",@progbits,16
	.p2align	4, 0x0                          # -- Begin function kernel_0
.LCPI0_0:
	.long	0                               # 0x0
	.long	1                               # 0x1
	.long	2                               # 0x2
	.long	3                               # 0x3
	.section	.rodata.cst4,"aM",@progbits,4
.LCPI0_1:
	.byte	0                               # 0x0
	.byte	1                               # 0x1
	.byte	2                               # 0x2
	.byte	3                               # 0x3
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	movq	%rdi, %r9
	shrq	$2, %r9
	cmpq	$4, %rdi
	jb	.LBB0_3
# %bb.1:                                # %loop.preheader
	vbroadcastss	(%rdx), %xmm0
	xorl	%eax, %eax
	movq	%r9, %r10
	.p2align	5, 0x90
.LBB0_2:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vmovups	(%rcx,%rax), %xmm1
	vfmadd213ps	(%r8,%rax), %xmm0, %xmm1 # xmm1 = (xmm0 * xmm1) + mem
	vmovups	%xmm1, (%rsi,%rax)
	addq	$16, %rax
	decq	%r10
	jne	.LBB0_2
.LBB0_3:                                # %done
	leaq	3(%rdi), %rax
	shrq	$2, %rax
	subq	%r9, %rax
	jle	.LBB0_6
# %bb.4:                                # %loop1.preheader
	vbroadcastss	(%rdx), %xmm0
	vpmovsxbd	.LCPI0_1(%rip), %xmm1   # xmm1 = [0,1,2,3]
	movq	%r9, %rdx
	shlq	$2, %r9
	shlq	$4, %rdx
	subq	%r9, %rdi
	movq	$-4, %r9
	.p2align	5, 0x90
.LBB0_5:                                # %loop1
                                        # =>This Inner Loop Header: Depth=1
	cmpq	$4, %rdi
	movl	$4, %r10d
	cmovlq	%rdi, %r10
	cmpq	$-3, %r10
	cmovlq	%r9, %r10
	addq	$-4, %rdi
	vpbroadcastd	%r10d, %xmm2
	vpcmpgtd	%xmm1, %xmm2, %k1
	vmovups	(%rcx,%rdx), %xmm2 {%k1} {z}
	vmovups	(%r8,%rdx), %xmm3 {%k1} {z}
	vfmadd231ps	%xmm2, %xmm0, %xmm3     # xmm3 = (xmm0 * xmm2) + xmm3
	vmovups	%xmm3, (%rsi,%rdx) {%k1}
	addq	$16, %rdx
	decq	%rax
	jne	.LBB0_5
.LBB0_6:                                # %done2
	xorl	%eax, %eax
	retq
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        # -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function def_0
	.type	def_0,@function
def_0:                                  # @def_0
# %bb.0:                                # %entry
	pushq	%rax
	movq	%rdx, %rax
	movq	%rsi, %r9
	movq	%rdi, %rdx
	movq	%r8, %rdi
	movq	%rcx, %rsi
	movq	%r9, %rcx
	movq	%rax, %r8
	callq	kernel_0
	xorl	%eax, %eax
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
