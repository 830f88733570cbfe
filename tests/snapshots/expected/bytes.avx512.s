	.text
	.file	"tdsl"
	.section	.rodata.cst4,"aM",@progbits,4
	.p2align	2, 0x0                          # -- Begin function kernel_0
.LCPI0_0:
	.long	255                             # 0xff
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	vpxor	%xmm1, %xmm1, %xmm1
	vpsubd	(%rdi), %zmm1, %zmm1
	movq	$-48, %rax
	vmovdqa64	%zmm1, %zmm2
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vmovdqu64	(%rdx), %zmm4
	vpbroadcastd	48(%rsi,%rax), %zmm3
	vpbroadcastd	96(%rsi,%rax), %zmm5
	addq	$64, %rdx
	addq	$4, %rax
	vpdpbusd	%zmm4, %zmm3, %zmm2
	vpdpbusd	%zmm4, %zmm5, %zmm1
	jne	.LBB0_1
# %bb.2:                                # %done
	movzbl	%r8b, %eax
	vcvtdq2ps	%zmm2, %zmm2
	vcvtdq2ps	%zmm1, %zmm1
	vbroadcastss	%xmm0, %zmm0
	vpxor	%xmm4, %xmm4, %xmm4
	vpbroadcastd	%eax, %zmm3
	vpxord	.LCPI0_0(%rip){1to16}, %zmm3, %zmm5
	xorl	%eax, %eax
	vpsubd	%zmm3, %zmm4, %zmm4
	vmulps	%zmm2, %zmm0, %zmm2
	vcvtdq2ps	%zmm4, %zmm4
	vmulps	%zmm1, %zmm0, %zmm0
	vmaxps	%zmm2, %zmm4, %zmm2
	vmaxps	%zmm0, %zmm4, %zmm0
	vcvtdq2ps	%zmm5, %zmm5
	vminps	%zmm2, %zmm5, %zmm2
	vminps	%zmm0, %zmm5, %zmm0
	vcvtps2dq	%zmm2, %zmm2
	vcvtps2dq	%zmm0, %zmm0
	vpaddd	%zmm3, %zmm2, %zmm2
	vpaddd	%zmm3, %zmm0, %zmm0
	vpmovdb	%zmm2, (%rcx)
	vpmovdb	%zmm0, 16(%rcx)
	vzeroupper
	retq
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        # -- End function
	.section	.rodata.cst4,"aM",@progbits,4
	.p2align	2, 0x0                          # -- Begin function def_0
.LCPI1_0:
	.long	0x3b000000                      # float 0.001953125
	.section	.text.def_0,"ax",@progbits
	.p2align	4, 0x90
	.type	def_0,@function
def_0:                                  # @def_0
# %bb.0:                                # %entry
	pushq	%rax
	vmovss	.LCPI1_0(%rip), %xmm0           # xmm0 = [1.953125E-3,0.0E+0,0.0E+0,0.0E+0]
	movq	%rsi, %rcx
	movq	%rdi, %rsi
	leaq	.Ldata(%rip), %rdi
	leaq	.Lweights(%rip), %rdx
	movl	$128, %r8d
	callq	kernel_0
	xorl	%eax, %eax
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
