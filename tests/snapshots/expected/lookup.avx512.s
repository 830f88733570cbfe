	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	movl	(%rdi), %eax
	movslq	%eax, %r8
	cmpl	$256, %r8d                      # imm = 0x100
	jae	.LBB0_1
.LBB0_2:                                # %after
	pushq	%rbp
	pushq	%rbx
	movl	4(%rdi), %r9d
	leaq	(%rdx,%r8,2), %r10
	cmpl	$256, %eax                      # imm = 0x100
	leaq	.Lzeros.64(%rip), %r8
	cmovaeq	%r8, %r10
	movslq	%r9d, %rbx
	cmpl	$256, %ebx                      # imm = 0x100
	jae	.LBB0_3
.LBB0_4:                                # %after2
	movswl	(%r10), %r11d
	leaq	(%rdx,%rbx,2), %r10
	cmpl	$256, %r9d                      # imm = 0x100
	movl	8(%rdi), %edi
	cmovaeq	%r8, %r10
	movswl	(%r10), %r10d
	cmpl	$256, %edi                      # imm = 0x100
	jae	.LBB0_5
.LBB0_6:                                # %after4
	xorl	%esi, %esi
	cmpl	$256, %eax                      # imm = 0x100
	movslq	%edi, %rax
	cmovael	%esi, %r11d
	cmpl	$256, %r9d                      # imm = 0x100
	leaq	(%rdx,%rax,2), %rax
	cmovael	%esi, %r10d
	addl	%r11d, %r10d
	cmpl	$256, %edi                      # imm = 0x100
	cmovaeq	%r8, %rax
	movswl	(%rax), %eax
	cmovael	%esi, %eax
	addl	%r10d, %eax
	movl	%eax, (%rcx)
	xorl	%eax, %eax
	popq	%rbx
	popq	%rbp
	retq
.LBB0_1:                                # %then
	movl	(%rsi), %r9d
	movl	$64, %r10d
	cmpl	$65, %r9d
	cmovgel	%r9d, %r10d
	movl	%r10d, (%rsi)
	jmp	.LBB0_2
.LBB0_3:                                # %then1
	movl	(%rsi), %r11d
	movl	$64, %ebp
	cmpl	$65, %r11d
	cmovgel	%r11d, %ebp
	movl	%ebp, (%rsi)
	jmp	.LBB0_4
.LBB0_5:                                # %then3
	movl	(%rsi), %ebx
	movl	$64, %ebp
	cmpl	$65, %ebx
	cmovgel	%ebx, %ebp
	movl	%ebp, (%rsi)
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
	movq	%rdx, %rcx
	movq	%rsi, %rax
	movq	%rdi, %rdx
	movl	$0, (%rsp)
	movq	%rsp, %rsi
	movq	%rax, %rdi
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
