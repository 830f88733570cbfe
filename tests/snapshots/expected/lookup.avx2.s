	.text
	.file	"tdsl"
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_0
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	pushq	%rbp
	pushq	%r14
	pushq	%rbx
	xorl	%eax, %eax
	movl	$64, %r8d
	leaq	.Lzeros.64(%rip), %r10
	xorl	%r9d, %r9d
	xorl	%r11d, %r11d
	.p2align	5, 0x90
.LBB0_1:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	movl	(%rdi,%r11,4), %ebx
	cmpl	$256, %ebx                      # imm = 0x100
	jae	.LBB0_2
.LBB0_3:                                # %after
                                        #   in Loop: Header=BB0_1 Depth=1
	movslq	%ebx, %r14
	cmpl	$256, %ebx                      # imm = 0x100
	leaq	(%rdx,%r14,2), %rbx
	cmovaeq	%r10, %rbx
	movswl	(%rbx), %ebx
	cmovael	%eax, %ebx
	addl	%ebx, %r9d
	incq	%r11
	cmpq	$3, %r11
	jne	.LBB0_1
	jmp	.LBB0_4
.LBB0_2:                                # %then
                                        #   in Loop: Header=BB0_1 Depth=1
	movl	(%rsi), %ebp
	cmpl	$65, %ebp
	cmovll	%r8d, %ebp
	movl	%ebp, (%rsi)
	jmp	.LBB0_3
.LBB0_4:                                # %done
	movl	%r9d, (%rcx)
	xorl	%eax, %eax
	popq	%rbx
	popq	%r14
	popq	%rbp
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
	movq	%rdx, %rcx
	movq	%rsi, %rax
	movq	%rdi, %rdx
	movl	$0, (%rsp)
	movq	%rsp, %rsi
	movq	%rax, %rdi
	callq	kernel_0
	testl	%eax, %eax
	jne	.LBB1_3
# %bb.1:                                # %passed
	movl	(%rsp), %eax
	testl	%eax, %eax
	jne	.LBB1_3
# %bb.2:                                # %passed2
	xorl	%eax, %eax
.LBB1_3:                                # %common.ret
	popq	%rcx
	retq
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
