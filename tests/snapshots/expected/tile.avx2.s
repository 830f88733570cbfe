	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	vxorps	%xmm0, %xmm0, %xmm0
	movq	$-256, %rax
	vxorps	%xmm1, %xmm1, %xmm1
	vxorps	%xmm2, %xmm2, %xmm2
	vxorps	%xmm3, %xmm3, %xmm3
	vxorps	%xmm4, %xmm4, %xmm4
	vxorps	%xmm5, %xmm5, %xmm5
	vxorps	%xmm6, %xmm6, %xmm6
	vxorps	%xmm7, %xmm7, %xmm7
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vbroadcastss	256(%rdi,%rax), %ymm8
	vmovups	(%rsi), %ymm9
	vmovups	32(%rsi), %ymm10
	vfmadd231ps	%ymm10, %ymm8, %ymm7    # ymm7 = (ymm8 * ymm10) + ymm7
	vfmadd231ps	%ymm8, %ymm9, %ymm6     # ymm6 = (ymm9 * ymm8) + ymm6
	vbroadcastss	512(%rdi,%rax), %ymm8
	vfmadd231ps	%ymm10, %ymm8, %ymm5    # ymm5 = (ymm8 * ymm10) + ymm5
	vfmadd231ps	%ymm8, %ymm9, %ymm4     # ymm4 = (ymm9 * ymm8) + ymm4
	vbroadcastss	768(%rdi,%rax), %ymm8
	vfmadd231ps	%ymm10, %ymm8, %ymm3    # ymm3 = (ymm8 * ymm10) + ymm3
	vfmadd231ps	%ymm8, %ymm9, %ymm2     # ymm2 = (ymm9 * ymm8) + ymm2
	vbroadcastss	1024(%rdi,%rax), %ymm8
	vfmadd231ps	%ymm10, %ymm8, %ymm1    # ymm1 = (ymm8 * ymm10) + ymm1
	vfmadd231ps	%ymm9, %ymm8, %ymm0     # ymm0 = (ymm8 * ymm9) + ymm0
	addq	$64, %rsi
	addq	$4, %rax
	jne	.LBB0_1
# %bb.2:                                # %done
	vmovups	%ymm6, (%rdx)
	vmovups	%ymm7, 32(%rdx)
	vmovups	%ymm4, 64(%rdx)
	vmovups	%ymm5, 96(%rdx)
	vmovups	%ymm2, 128(%rdx)
	vmovups	%ymm3, 160(%rdx)
	vmovups	%ymm0, 192(%rdx)
	vmovups	%ymm1, 224(%rdx)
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
	callq	kernel_0
	xorl	%eax, %eax
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
