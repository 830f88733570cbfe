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
                                        # =>This Loop Header: Depth=1
                                        #     Child Loop BB0_2 Depth 2
                                        #       Child Loop BB0_3 Depth 3
	movq	%rax, %rcx
	shlq	$6, %rcx
	addq	%rdx, %rcx
	movq	%rsi, %r8
	xorl	%r9d, %r9d
	.p2align	5, 0x90
.LBB0_2:                                # %loop1
                                        #   Parent Loop BB0_1 Depth=1
                                        # =>  This Loop Header: Depth=2
                                        #       Child Loop BB0_3 Depth 3
	vxorps	%xmm0, %xmm0, %xmm0
	movq	%r8, %r10
	xorl	%r11d, %r11d
	.p2align	5, 0x90
.LBB0_3:                                # %loop3
                                        #   Parent Loop BB0_1 Depth=1
                                        #     Parent Loop BB0_2 Depth=2
                                        # =>    This Inner Loop Header: Depth=3
	vmovss	(%rdi,%r11,4), %xmm1            # xmm1 = mem[0],zero,zero,zero
	vfmadd231ss	(%r10), %xmm1, %xmm0    # xmm0 = (xmm1 * mem) + xmm0
	incq	%r11
	addq	$64, %r10
	cmpq	$32, %r11
	jne	.LBB0_3
# %bb.4:                                # %done4
                                        #   in Loop: Header=BB0_2 Depth=2
	vmovss	%xmm0, (%rcx,%r9,4)
	incq	%r9
	addq	$4, %r8
	cmpq	$16, %r9
	jne	.LBB0_2
# %bb.5:                                # %done2
                                        #   in Loop: Header=BB0_1 Depth=1
	incq	%rax
	subq	$-128, %rdi
	cmpq	$2, %rax
	jne	.LBB0_1
# %bb.6:                                # %done
	xorl	%eax, %eax
	retq
.Lfunc_end0:
	.size	kernel_0, .Lfunc_end0-kernel_0
                                        # -- End function
	.section	.text.kernel_1,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_1
	.type	kernel_1,@function
kernel_1:                               # @kernel_1
# %bb.0:                                # %entry
	xorl	%eax, %eax
	.p2align	5, 0x90
.LBB1_1:                                # %loop
                                        # =>This Loop Header: Depth=1
                                        #     Child Loop BB1_2 Depth 2
	xorl	%ecx, %ecx
	.p2align	5, 0x90
.LBB1_2:                                # %loop1
                                        #   Parent Loop BB1_1 Depth=1
                                        # =>  This Inner Loop Header: Depth=2
	vmovss	(%rsi,%rcx,4), %xmm0            # xmm0 = mem[0],zero,zero,zero
	vaddss	(%rdx,%rcx,4), %xmm0, %xmm0
	vmovss	%xmm0, (%rdi,%rcx,4)
	incq	%rcx
	cmpq	$16, %rcx
	jne	.LBB1_2
# %bb.3:                                # %done2
                                        #   in Loop: Header=BB1_1 Depth=1
	incq	%rax
	addq	$64, %rdi
	addq	$64, %rsi
	cmpq	$2, %rax
	jne	.LBB1_1
# %bb.4:                                # %done
	xorl	%eax, %eax
	retq
.Lfunc_end1:
	.size	kernel_1, .Lfunc_end1-kernel_1
                                        # -- End function
	.section	.text.kernel_2,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function kernel_2
	.type	kernel_2,@function
kernel_2:                               # @kernel_2
# %bb.0:                                # %entry
	xorl	%eax, %eax
	vxorps	%xmm0, %xmm0, %xmm0
	.p2align	5, 0x90
.LBB2_1:                                # %loop
                                        # =>This Loop Header: Depth=1
                                        #     Child Loop BB2_2 Depth 2
	xorl	%ecx, %ecx
	.p2align	5, 0x90
.LBB2_2:                                # %loop1
                                        #   Parent Loop BB2_1 Depth=1
                                        # =>  This Inner Loop Header: Depth=2
	vmaxss	(%rsi,%rcx,4), %xmm0, %xmm1
	vmovss	%xmm1, (%rdi,%rcx,4)
	incq	%rcx
	cmpq	$16, %rcx
	jne	.LBB2_2
# %bb.3:                                # %done2
                                        #   in Loop: Header=BB2_1 Depth=1
	incq	%rax
	addq	$64, %rdi
	addq	$64, %rsi
	cmpq	$2, %rax
	jne	.LBB2_1
# %bb.4:                                # %done
	xorl	%eax, %eax
	retq
.Lfunc_end2:
	.size	kernel_2, .Lfunc_end2-kernel_2
                                        # -- End function
	.section	.text.def_0,"ax",@progbits
	.p2align	4, 0x90                         # -- Begin function def_0
	.type	def_0,@function
def_0:                                  # @def_0
# %bb.0:                                # %entry
	pushq	%r15
	pushq	%r14
	pushq	%r12
	pushq	%rbx
	pushq	%rax
	movq	%r8, %r14
	movq	%rcx, %rbx
	movq	%rdx, %r15
	movq	%r8, %rdx
	callq	kernel_0
	testl	%eax, %eax
	jne	.LBB3_4
# %bb.1:                                # %passed
	leaq	128(%r14), %r12
	movq	%r12, %rdi
	movq	%r14, %rsi
	movq	%r15, %rdx
	callq	kernel_1
	testl	%eax, %eax
	jne	.LBB3_4
# %bb.2:                                # %passed2
	movq	%rbx, %rdi
	movq	%r12, %rsi
	callq	kernel_2
	movl	%eax, %ecx
	xorl	%eax, %eax
	testl	%ecx, %ecx
	jne	.LBB3_3
.LBB3_4:                                # %common.ret
	addq	$8, %rsp
	popq	%rbx
	popq	%r12
	popq	%r14
	popq	%r15
	retq
.LBB3_3:                                # %select.false
	movl	%ecx, %eax
	jmp	.LBB3_4
.Lfunc_end3:
	.size	def_0, .Lfunc_end3-def_0
                                        # -- End function
