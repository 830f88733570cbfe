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
	movq	$-48, %rax
	vpxor	%xmm2, %xmm2, %xmm2
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vmovdqu64	(%rsi), %zmm4
	vpbroadcastd	48(%rdi,%rax), %zmm3
	vpbroadcastd	96(%rdi,%rax), %zmm5
	addq	$64, %rsi
	addq	$4, %rax
	vpdpbusd	%zmm4, %zmm3, %zmm2
	vpdpbusd	%zmm4, %zmm5, %zmm1
	jne	.LBB0_1
# %bb.2:                                # %done
	vmovdqu64	(%rcx), %zmm3
	movzbl	%r8b, %eax
	vbroadcastss	%xmm0, %zmm0
	vpxor	%xmm5, %xmm5, %xmm5
	vpbroadcastd	%eax, %zmm4
	vpxord	.LCPI0_0(%rip){1to16}, %zmm4, %zmm6
	xorl	%eax, %eax
	vpsubd	%zmm4, %zmm5, %zmm5
	vcvtdq2ps	%zmm5, %zmm5
	vpsubd	%zmm3, %zmm2, %zmm2
	vpsubd	%zmm3, %zmm1, %zmm1
	vcvtdq2ps	%zmm2, %zmm2
	vcvtdq2ps	%zmm1, %zmm1
	vcvtdq2ps	%zmm6, %zmm6
	vmulps	%zmm2, %zmm0, %zmm2
	vmulps	%zmm1, %zmm0, %zmm0
	vmaxps	%zmm2, %zmm5, %zmm2
	vmaxps	%zmm0, %zmm5, %zmm0
	vminps	%zmm2, %zmm6, %zmm2
	vminps	%zmm0, %zmm6, %zmm0
	vcvtps2dq	%zmm2, %zmm2
	vcvtps2dq	%zmm0, %zmm0
	vpaddd	%zmm4, %zmm2, %zmm2
	vpaddd	%zmm4, %zmm0, %zmm0
	vpmovdb	%zmm2, (%rdx)
	vpmovdb	%zmm0, 16(%rdx)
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
	movq	%rsi, %rdx
	leaq	.Lweights(%rip), %rsi
	leaq	.Ldata(%rip), %rcx
	movl	$128, %r8d
	callq	kernel_0
	xorl	%eax, %eax
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
