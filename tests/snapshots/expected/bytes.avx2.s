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
	.long	255                             # 0xff
.LCPI1_2:
	.byte	0                               # 0x0
	.byte	4                               # 0x4
	.byte	8                               # 0x8
	.byte	12                              # 0xc
	.section	.rodata.cst32,"aM",@progbits,32
	.p2align	5, 0x0
.LCPI1_1:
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
	.section	.text.kernel_1,"ax",@progbits
	.p2align	4, 0x90
	.type	kernel_1,@function
kernel_1:                               # @kernel_1
# %bb.0:                                # %entry
	vpxor	%xmm1, %xmm1, %xmm1
	vpsubd	(%rdi), %ymm1, %ymm3
	vpsubd	32(%rdi), %ymm1, %ymm2
	xorl	%eax, %eax
	vmovdqa	%ymm2, %ymm1
	vmovdqa	%ymm3, %ymm4
	.p2align	5, 0x90
.LBB1_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vpbroadcastd	(%rsi,%rax), %ymm5
	vpmovsxbw	(%rdx,%rax,8), %ymm6
	vpmaddwd	%ymm6, %ymm5, %ymm7
	vpaddd	%ymm7, %ymm4, %ymm4
	vpmovsxbw	16(%rdx,%rax,8), %ymm7
	vpmaddwd	%ymm7, %ymm5, %ymm5
	vpaddd	%ymm5, %ymm1, %ymm1
	vpbroadcastd	96(%rsi,%rax), %ymm5
	vpmaddwd	%ymm6, %ymm5, %ymm6
	vpaddd	%ymm6, %ymm3, %ymm3
	vpmaddwd	%ymm7, %ymm5, %ymm5
	vpaddd	%ymm5, %ymm2, %ymm2
	addq	$4, %rax
	cmpq	$96, %rax
	jne	.LBB1_1
# %bb.2:                                # %done
	vcvtdq2ps	%ymm4, %ymm4
	vbroadcastss	%xmm0, %ymm0
	vmulps	%ymm4, %ymm0, %ymm5
	movzbl	%r8b, %eax
	vmovd	%eax, %xmm4
	vpbroadcastd	%xmm4, %ymm4
	vpxor	%xmm6, %xmm6, %xmm6
	vpsubd	%ymm4, %ymm6, %ymm6
	vcvtdq2ps	%ymm6, %ymm6
	vmaxps	%ymm5, %ymm6, %ymm5
	vpbroadcastd	.LCPI1_0(%rip), %ymm7   # ymm7 = [255,255,255,255,255,255,255,255]
	vpxor	%ymm7, %ymm4, %ymm7
	vcvtdq2ps	%ymm7, %ymm7
	vminps	%ymm5, %ymm7, %ymm5
	vcvtps2dq	%ymm5, %ymm5
	vpaddd	%ymm4, %ymm5, %ymm5
	vcvtdq2ps	%ymm3, %ymm3
	vmulps	%ymm3, %ymm0, %ymm3
	vmaxps	%ymm3, %ymm6, %ymm3
	vminps	%ymm3, %ymm7, %ymm3
	vcvtps2dq	%ymm3, %ymm3
	vpaddd	%ymm4, %ymm3, %ymm3
	vcvtdq2ps	%ymm2, %ymm2
	vmulps	%ymm2, %ymm0, %ymm2
	vmaxps	%ymm2, %ymm6, %ymm2
	vminps	%ymm2, %ymm7, %ymm2
	vcvtps2dq	%ymm2, %ymm2
	vpaddd	%ymm4, %ymm2, %ymm2
	vperm2i128	$49, %ymm2, %ymm3, %ymm8 # ymm8 = ymm3[2,3],ymm2[2,3]
	vpbroadcastd	.LCPI1_2(%rip), %ymm9   # ymm9 = [0,4,8,12,0,4,8,12,0,4,8,12,0,4,8,12,0,4,8,12,0,4,8,12,0,4,8,12,0,4,8,12]
	vpshufb	%ymm9, %ymm8, %ymm8
	vinserti128	$1, %xmm2, %ymm3, %ymm2
	vpshufb	%ymm9, %ymm2, %ymm2
	vpunpckldq	%ymm8, %ymm2, %ymm2     # ymm2 = ymm2[0],ymm8[0],ymm2[1],ymm8[1],ymm2[4],ymm8[4],ymm2[5],ymm8[5]
	vcvtdq2ps	%ymm1, %ymm1
	vmulps	%ymm1, %ymm0, %ymm0
	vmaxps	%ymm0, %ymm6, %ymm0
	vminps	%ymm0, %ymm7, %ymm0
	vcvtps2dq	%ymm0, %ymm0
	vpaddd	%ymm4, %ymm0, %ymm0
	vperm2i128	$49, %ymm0, %ymm5, %ymm1 # ymm1 = ymm5[2,3],ymm0[2,3]
	vpshufb	%ymm9, %ymm1, %ymm1
	vinserti128	$1, %xmm0, %ymm5, %ymm0
	vpshufb	%ymm9, %ymm0, %ymm0
	vpunpckldq	%ymm1, %ymm0, %ymm0     # ymm0 = ymm0[0],ymm1[0],ymm0[1],ymm1[1],ymm0[4],ymm1[4],ymm0[5],ymm1[5]
	vpunpcklqdq	%ymm2, %ymm0, %ymm0     # ymm0 = ymm0[0],ymm2[0],ymm0[2],ymm2[2]
	vpermq	$216, %ymm0, %ymm0              # ymm0 = ymm0[0,2,1,3]
	vmovdqu	%ymm0, (%rcx)
	xorl	%eax, %eax
	vzeroupper
	retq
.Lfunc_end1:
	.size	kernel_1, .Lfunc_end1-kernel_1
                                        # -- End function
	.section	.rodata.cst4,"aM",@progbits,4
	.p2align	2, 0x0                          # -- Begin function def_0
.LCPI2_0:
	.long	0x3b000000                      # float 0.001953125
	.section	.text.def_0,"ax",@progbits
	.p2align	4, 0x90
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
	leaq	.Ldata(%rip), %rdi
	leaq	.Lweights(%rip), %rdx
	vmovss	.LCPI2_0(%rip), %xmm0           # xmm0 = [1.953125E-3,0.0E+0,0.0E+0,0.0E+0]
	movq	%rbx, %rsi
	movq	%r14, %rcx
	movl	$128, %r8d
	callq	kernel_1
	xorl	%eax, %eax
	addq	$8, %rsp
	popq	%rbx
	popq	%r14
	retq
.Lfunc_end2:
	.size	def_0, .Lfunc_end2-def_0
                                        # -- End function
