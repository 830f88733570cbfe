	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	addq	$96, %rsi
	vxorps	%xmm0, %xmm0, %xmm0
	movq	$-128, %rax
	vxorps	%xmm1, %xmm1, %xmm1
	vxorps	%xmm2, %xmm2, %xmm2
	vxorps	%xmm4, %xmm4, %xmm4
	vxorps	%xmm3, %xmm3, %xmm3
	vxorps	%xmm5, %xmm5, %xmm5
	vxorps	%xmm6, %xmm6, %xmm6
	vxorps	%xmm7, %xmm7, %xmm7
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vbroadcastss	128(%rdi,%rax), %ymm8
	vmovups	-96(%rsi), %ymm9
	vmovups	-64(%rsi), %ymm10
	vmovups	-32(%rsi), %ymm11
	vmovups	(%rsi), %ymm12
	vfmadd231ps	%ymm9, %ymm8, %ymm7     # ymm7 = (ymm8 * ymm9) + ymm7
	vfmadd231ps	%ymm8, %ymm10, %ymm6    # ymm6 = (ymm10 * ymm8) + ymm6
	vbroadcastss	256(%rdi,%rax), %ymm8
	vfmadd231ps	%ymm9, %ymm8, %ymm5     # ymm5 = (ymm8 * ymm9) + ymm5
	vfmadd231ps	%ymm10, %ymm8, %ymm3    # ymm3 = (ymm8 * ymm10) + ymm3
	vbroadcastss	132(%rdi,%rax), %ymm8
	vfmadd231ps	%ymm11, %ymm8, %ymm4    # ymm4 = (ymm8 * ymm11) + ymm4
	vfmadd231ps	%ymm8, %ymm12, %ymm2    # ymm2 = (ymm12 * ymm8) + ymm2
	vbroadcastss	260(%rdi,%rax), %ymm8
	vfmadd231ps	%ymm11, %ymm8, %ymm1    # ymm1 = (ymm8 * ymm11) + ymm1
	vfmadd231ps	%ymm12, %ymm8, %ymm0    # ymm0 = (ymm8 * ymm12) + ymm0
	subq	$-128, %rsi
	addq	$8, %rax
	jne	.LBB0_1
# %bb.2:                                # %done
	vaddps	%ymm4, %ymm7, %ymm4
	vaddps	%ymm2, %ymm6, %ymm2
	vaddps	%ymm1, %ymm5, %ymm1
	vaddps	%ymm0, %ymm3, %ymm0
	vmovups	(%rcx), %ymm3
	vaddps	%ymm3, %ymm4, %ymm4
	vxorps	%xmm5, %xmm5, %xmm5
	vmaxps	%ymm4, %ymm5, %ymm4
	vmovups	%ymm4, (%rdx)
	vmovups	32(%rcx), %ymm4
	vaddps	%ymm4, %ymm2, %ymm2
	vmaxps	%ymm2, %ymm5, %ymm2
	vmovups	%ymm2, 32(%rdx)
	vaddps	%ymm3, %ymm1, %ymm1
	vmaxps	%ymm1, %ymm5, %ymm1
	vmovups	%ymm1, 64(%rdx)
	vaddps	%ymm4, %ymm0, %ymm0
	vmaxps	%ymm0, %ymm5, %ymm0
	vmovups	%ymm0, 96(%rdx)
	xorl	%eax, %eax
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
	movq	%rdx, %rax
	movq	%rcx, %rdx
	movq	%rax, %rcx
	callq	kernel_0
	xorl	%eax, %eax
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
