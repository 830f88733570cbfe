	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	addq	$192, %rsi
	vxorps	%xmm0, %xmm0, %xmm0
	movq	$-128, %rax
	vxorps	%xmm2, %xmm2, %xmm2
	vxorps	%xmm1, %xmm1, %xmm1
	vxorps	%xmm4, %xmm4, %xmm4
	vxorps	%xmm3, %xmm3, %xmm3
	vxorps	%xmm6, %xmm6, %xmm6
	vxorps	%xmm5, %xmm5, %xmm5
	vxorps	%xmm7, %xmm7, %xmm7
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vmovups	-192(%rsi), %zmm8
	vmovups	-128(%rsi), %zmm9
	vmovups	-64(%rsi), %zmm10
	vmovups	(%rsi), %zmm11
	addq	$256, %rsi                      # imm = 0x100
	vfmadd231ps	128(%rdi,%rax){1to16}, %zmm8, %zmm7 # zmm7 = (zmm8 * mem) + zmm7
	vfmadd231ps	256(%rdi,%rax){1to16}, %zmm8, %zmm5 # zmm5 = (zmm8 * mem) + zmm5
	vfmadd231ps	132(%rdi,%rax){1to16}, %zmm9, %zmm6 # zmm6 = (zmm9 * mem) + zmm6
	vfmadd231ps	260(%rdi,%rax){1to16}, %zmm9, %zmm3 # zmm3 = (zmm9 * mem) + zmm3
	vfmadd231ps	136(%rdi,%rax){1to16}, %zmm10, %zmm4 # zmm4 = (zmm10 * mem) + zmm4
	vfmadd231ps	264(%rdi,%rax){1to16}, %zmm10, %zmm1 # zmm1 = (zmm10 * mem) + zmm1
	vfmadd231ps	140(%rdi,%rax){1to16}, %zmm11, %zmm2 # zmm2 = (zmm11 * mem) + zmm2
	vfmadd231ps	268(%rdi,%rax){1to16}, %zmm11, %zmm0 # zmm0 = (zmm11 * mem) + zmm0
	addq	$16, %rax
	jne	.LBB0_1
# %bb.2:                                # %done
	vaddps	%zmm2, %zmm4, %zmm2
	vmovups	(%rcx), %zmm4
	vaddps	%zmm6, %zmm7, %zmm6
	vaddps	%zmm3, %zmm5, %zmm3
	vaddps	%zmm0, %zmm1, %zmm0
	xorl	%eax, %eax
	vaddps	%zmm0, %zmm3, %zmm0
	vaddps	%zmm2, %zmm6, %zmm2
	vxorps	%xmm3, %xmm3, %xmm3
	vaddps	%zmm4, %zmm2, %zmm2
	vaddps	%zmm4, %zmm0, %zmm0
	vmaxps	%zmm2, %zmm3, %zmm2
	vmaxps	%zmm0, %zmm3, %zmm0
	vmovups	%zmm2, (%rdx)
	vmovups	%zmm0, 64(%rdx)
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
