	.text
	.file	"tdsl"
	.section	.rodata.cst4,"aM",@progbits,4
	.p2align	2, 0x0                          # -- Begin function kernel_0
.LCPI0_0:
	.long	0x3b000000                      # float 0.001953125
.LCPI0_1:
	.long	0xc3000000                      # float -128
.LCPI0_2:
	.long	0x42fe0000                      # float 127
	.section	.rodata.cst16,"aM",@progbits,16
	.p2align	4, 0x0
.LCPI0_3:
	.zero	16,128
	.section	.rodata,"a",@progbits
.LCPI0_4:
	.byte	128                             # 0x80
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	vpxor	%xmm0, %xmm0, %xmm0
	movq	$-48, %rax
	vpxor	%xmm1, %xmm1, %xmm1
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vmovdqu64	(%rsi), %zmm3
	vpbroadcastd	48(%rdi,%rax), %zmm2
	vpbroadcastd	96(%rdi,%rax), %zmm4
	addq	$64, %rsi
	addq	$4, %rax
	vpdpbusd	%zmm3, %zmm2, %zmm1
	vpdpbusd	%zmm3, %zmm4, %zmm0
	jne	.LBB0_1
# %bb.2:                                # %done
	vmovdqu64	(%rcx), %zmm2
	vbroadcastss	.LCPI0_0(%rip), %zmm3   # zmm3 = [1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3]
	vbroadcastss	.LCPI0_1(%rip), %zmm4   # zmm4 = [-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2]
	vbroadcastss	.LCPI0_2(%rip), %zmm5   # zmm5 = [1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2]
	vpbroadcastb	.LCPI0_4(%rip), %xmm6   # xmm6 = [128,128,128,128,128,128,128,128,128,128,128,128,128,128,128,128]
	xorl	%eax, %eax
	vpsubd	%zmm2, %zmm1, %zmm1
	vpsubd	%zmm2, %zmm0, %zmm0
	vcvtdq2ps	%zmm1, %zmm1
	vcvtdq2ps	%zmm0, %zmm0
	vmulps	%zmm3, %zmm1, %zmm1
	vmulps	%zmm3, %zmm0, %zmm0
	vmaxps	%zmm1, %zmm4, %zmm1
	vmaxps	%zmm0, %zmm4, %zmm0
	vminps	%zmm1, %zmm5, %zmm1
	vminps	%zmm0, %zmm5, %zmm0
	vcvtps2dq	%zmm1, %zmm1
	vcvtps2dq	%zmm0, %zmm0
	vpmovdb	%zmm1, %xmm1
	vpmovdb	%zmm0, %xmm0
	vpxor	%xmm6, %xmm1, %xmm1
	vpxor	%xmm6, %xmm0, %xmm0
	vmovdqu	%xmm1, (%rdx)
	vmovdqu	%xmm0, 16(%rdx)
	vzeroupper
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
	movq	%rsi, %rdx
	leaq	.Lweights(%rip), %rsi
	leaq	.Ldata(%rip), %rcx
	callq	kernel_0
	xorl	%eax, %eax
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
