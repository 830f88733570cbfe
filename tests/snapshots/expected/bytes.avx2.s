	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	xorl	%eax, %eax
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vpmovzxbw	(%rsi,%rax), %ymm0      # ymm0 = mem[0],zero,mem[1],zero,mem[2],zero,mem[3],zero,mem[4],zero,mem[5],zero,mem[6],zero,mem[7],zero,mem[8],zero,mem[9],zero,mem[10],zero,mem[11],zero,mem[12],zero,mem[13],zero,mem[14],zero,mem[15],zero
	vmovdqu	%ymm0, (%rdi,%rax,2)
	addq	$16, %rax
	cmpq	$96, %rax
	jne	.LBB0_1
# %bb.2:                                # %done
	xorl	%eax, %eax
	vzeroupper
	retq
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        # -- End function
	.section	.rodata.cst4,"aM",@progbits,4
	.p2align	2, 0x0                          # -- Begin function kernel_1
.LCPI1_0:
	.long	0x3b000000                      # float 0.001953125
.LCPI1_1:
	.long	0xc3000000                      # float -128
.LCPI1_2:
	.long	0x42fe0000                      # float 127
	.section	.rodata.cst16,"aM",@progbits,16
	.p2align	4, 0x0
.LCPI1_3:
	.byte	0                               # 0x0
	.byte	4                               # 0x4
	.byte	8                               # 0x8
	.byte	12                              # 0xc
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
.LCPI1_4:
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.byte	128                             # 0x80
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
	.zero	1
.LCPI1_5:
	.zero	16,128
.LCPI1_6:
	.byte	0                               # 0x0
	.byte	4                               # 0x4
	.byte	8                               # 0x8
	.byte	12                              # 0xc
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.byte	0                               # 0x0
	.section	.rodata,"a",@progbits
.LCPI1_7:
	.byte	128                             # 0x80
	.section	.text.kernel_1,"ax",@progbits
	.p2align	4, 0x90
	.type	kernel_1,@function
kernel_1:                               # @kernel_1
# %bb.0:                                # %entry
	vpxor	%xmm0, %xmm0, %xmm0
	xorl	%eax, %eax
	vpxor	%xmm1, %xmm1, %xmm1
	vpxor	%xmm2, %xmm2, %xmm2
	vpxor	%xmm3, %xmm3, %xmm3
	.p2align	5, 0x90
.LBB1_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vpbroadcastd	(%rdi,%rax), %ymm4
	vpmovsxbw	(%rsi,%rax,8), %ymm5
	vpmaddwd	%ymm5, %ymm4, %ymm6
	vpaddd	%ymm6, %ymm3, %ymm3
	vpmovsxbw	16(%rsi,%rax,8), %ymm6
	vpmaddwd	%ymm6, %ymm4, %ymm4
	vpaddd	%ymm4, %ymm2, %ymm2
	vpbroadcastd	96(%rdi,%rax), %ymm4
	vpmaddwd	%ymm5, %ymm4, %ymm5
	vpaddd	%ymm5, %ymm1, %ymm1
	vpmaddwd	%ymm6, %ymm4, %ymm4
	vpaddd	%ymm4, %ymm0, %ymm0
	addq	$4, %rax
	cmpq	$96, %rax
	jne	.LBB1_1
# %bb.2:                                # %done
	vmovdqu	(%rcx), %ymm8
	vpsubd	%ymm8, %ymm3, %ymm3
	vcvtdq2ps	%ymm3, %ymm4
	vbroadcastss	.LCPI1_0(%rip), %ymm3   # ymm3 = [1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3,1.953125E-3]
	vmulps	%ymm3, %ymm4, %ymm5
	vbroadcastss	.LCPI1_1(%rip), %ymm4   # ymm4 = [-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2,-1.28E+2]
	vmaxps	%ymm5, %ymm4, %ymm5
	vbroadcastss	.LCPI1_2(%rip), %ymm6   # ymm6 = [1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2,1.27E+2]
	vminps	%ymm5, %ymm6, %ymm5
	vcvtps2dq	%ymm5, %ymm7
	vextractf128	$1, %ymm7, %xmm9
	vmovd	.LCPI1_6(%rip), %xmm5           # xmm5 = [0,4,8,12,0,0,0,0,0,0,0,0,0,0,0,0]
	vpshufb	%xmm5, %xmm9, %xmm9
	vpshufb	%xmm5, %xmm7, %xmm7
	vpunpckldq	%xmm9, %xmm7, %xmm9     # xmm9 = xmm7[0],xmm9[0],xmm7[1],xmm9[1]
	vpbroadcastb	.LCPI1_7(%rip), %xmm7   # xmm7 = [128,128,128,128,128,128,128,128,128,128,128,128,128,128,128,128]
	vpxor	%xmm7, %xmm9, %xmm9
	vmovq	%xmm9, (%rdx)
	vmovdqu	32(%rcx), %ymm9
	vpsubd	%ymm9, %ymm2, %ymm2
	vcvtdq2ps	%ymm2, %ymm2
	vmulps	%ymm3, %ymm2, %ymm2
	vmaxps	%ymm2, %ymm4, %ymm2
	vminps	%ymm2, %ymm6, %ymm2
	vcvtps2dq	%ymm2, %ymm2
	vextractf128	$1, %ymm2, %xmm10
	vpshufb	%xmm5, %xmm10, %xmm10
	vpshufb	%xmm5, %xmm2, %xmm2
	vpunpckldq	%xmm10, %xmm2, %xmm2    # xmm2 = xmm2[0],xmm10[0],xmm2[1],xmm10[1]
	vpsubd	%ymm8, %ymm1, %ymm1
	vcvtdq2ps	%ymm1, %ymm1
	vmulps	%ymm3, %ymm1, %ymm1
	vmaxps	%ymm1, %ymm4, %ymm1
	vminps	%ymm1, %ymm6, %ymm1
	vcvtps2dq	%ymm1, %ymm1
	vextractf128	$1, %ymm1, %xmm8
	vpshufb	%xmm5, %xmm8, %xmm8
	vpshufb	%xmm5, %xmm1, %xmm1
	vpunpckldq	%xmm8, %xmm1, %xmm1     # xmm1 = xmm1[0],xmm8[0],xmm1[1],xmm8[1]
	vpunpcklqdq	%xmm1, %xmm2, %xmm1     # xmm1 = xmm2[0],xmm1[0]
	vpxor	.LCPI1_5(%rip), %xmm1, %xmm1
	vmovdqu	%xmm1, 8(%rdx)
	vpsubd	%ymm9, %ymm0, %ymm0
	vcvtdq2ps	%ymm0, %ymm0
	vmulps	%ymm3, %ymm0, %ymm0
	vmaxps	%ymm0, %ymm4, %ymm0
	vminps	%ymm0, %ymm6, %ymm0
	vcvtps2dq	%ymm0, %ymm0
	vextractf128	$1, %ymm0, %xmm1
	vpshufb	%xmm5, %xmm1, %xmm1
	vpshufb	%xmm5, %xmm0, %xmm0
	vpunpckldq	%xmm1, %xmm0, %xmm0     # xmm0 = xmm0[0],xmm1[0],xmm0[1],xmm1[1]
	vpxor	%xmm7, %xmm0, %xmm0
	vmovq	%xmm0, 24(%rdx)
	xorl	%eax, %eax
	vzeroupper
	retq
.Lfunc_end1:
	.size	kernel_1, .Lfunc_end1-kernel_1
                                        # -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function def_0
	.type	def_0,@function
def_0:                                  # @def_0
# %bb.0:                                # %entry
	pushq	%r14
	pushq	%rbx
	pushq	%rax
	movq	%rdx, %rbx
	movq	%rsi, %r14
	movq	%rdi, %rsi
	movq	%rdx, %rdi
	callq	kernel_0
	leaq	.Lweights(%rip), %rsi
	leaq	.Ldata(%rip), %rcx
	movq	%rbx, %rdi
	movq	%r14, %rdx
	callq	kernel_1
	xorl	%eax, %eax
	addq	$8, %rsp
	popq	%rbx
	popq	%r14
	retq
.Lfunc_end2:
	.size	def_0, .Lfunc_end2-def_0
                                        # -- End function
