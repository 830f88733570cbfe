	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	movl	(%rdi), %eax
	movslq	%eax, %r9
	cmpl	$256, %r9d                      # imm = 0x100
	jae	.LBB0_1
.LBB0_2:                                # %after
	pushq	%rbp
	pushq	%r14
	pushq	%rbx
	movl	4(%rdi), %r10d
	leaq	(%rcx,%r9,2), %r11
	cmpl	$256, %eax                      # imm = 0x100
	leaq	.Lzeros.64(%rip), %r9
	cmovaeq	%r9, %r11
	movslq	%r10d, %r14
	cmpl	$256, %r14d                     # imm = 0x100
	jae	.LBB0_3
.LBB0_4:                                # %after2
	movswl	(%r11), %ebx
	leaq	(%rcx,%r14,2), %r11
	cmpl	$256, %r10d                     # imm = 0x100
	movl	8(%rdi), %edi
	cmovaeq	%r9, %r11
	movswl	(%r11), %r11d
	cmpl	$256, %edi                      # imm = 0x100
	jae	.LBB0_5
.LBB0_6:                                # %after4
	xorl	%edx, %edx
	cmpl	$256, %eax                      # imm = 0x100
	movslq	%edi, %rax
	cmovael	%edx, %ebx
	cmpl	$256, %r10d                     # imm = 0x100
	leaq	(%rcx,%rax,2), %rax
	cmovael	%edx, %r11d
	addl	%ebx, %r11d
	cmpl	$256, %edi                      # imm = 0x100
	cmovaeq	%r9, %rax
	movswl	(%rax), %eax
	cmovael	%edx, %eax
	addl	%r11d, %eax
	movl	%eax, (%r8)
	xorl	%eax, %eax
	popq	%rbx
	popq	%r14
	popq	%rbp
	retq
.LBB0_1:                                # %then
	movl	(%rdx), %r10d
	cmpl	%esi, %r10d
	cmovlel	%esi, %r10d
	movl	%r10d, (%rdx)
	jmp	.LBB0_2
.LBB0_3:                                # %then1
	movl	(%rdx), %ebx
	cmpl	%esi, %ebx
	cmovlel	%esi, %ebx
	movl	%ebx, (%rdx)
	jmp	.LBB0_4
.LBB0_5:                                # %then3
	movl	(%rdx), %ebp
	cmpl	%esi, %ebp
	cmovgl	%ebp, %esi
	movl	%esi, (%rdx)
	jmp	.LBB0_6
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        # -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function def_0
	.type	def_0,@function
def_0:                                  # @def_0
# %bb.0:                                # %entry
	pushq	%rax
	movq	%rdi, %rcx
	movq	%rsi, %rdi
	movl	$64, %esi
	movq	%rdx, %r8
	movq	%rsp, %rdx
	movl	$0, (%rsp)
	callq	kernel_0
	movl	(%rsp), %eax
	testl	%eax, %eax
	jne	.LBB1_2
# %bb.1:                                # %passed
	xorl	%eax, %eax
.LBB1_2:                                # %common.ret
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
