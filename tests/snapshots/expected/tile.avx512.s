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
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	vmovups	(%rsi), %zmm4
	addq	$64, %rsi
	vfmadd231ps	256(%rdi,%rax){1to16}, %zmm4, %zmm3 # zmm3 = (zmm4 * mem) + zmm3
	vfmadd231ps	512(%rdi,%rax){1to16}, %zmm4, %zmm2 # zmm2 = (zmm4 * mem) + zmm2
	vfmadd231ps	768(%rdi,%rax){1to16}, %zmm4, %zmm1 # zmm1 = (zmm4 * mem) + zmm1
	vfmadd231ps	1024(%rdi,%rax){1to16}, %zmm4, %zmm0 # zmm0 = (zmm4 * mem) + zmm0
	addq	$4, %rax
	jne	.LBB0_1
# %bb.2:                                # %done
	vmovups	%zmm3, (%rdx)
	vmovups	%zmm2, 64(%rdx)
	vmovups	%zmm1, 128(%rdx)
	xorl	%eax, %eax
	vmovups	%zmm0, 192(%rdx)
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
