	.text
	.file	"tdsl"
	.section	.rodata.cst16,"aM",@progbits,16
	.p2align	4, 0x0                          # -- Begin function kernel_0
.LCPI0_0:
	.long	0                               # 0x0
	.long	1                               # 0x1
	.long	2                               # 0x2
	.long	3                               # 0x3
	.section	.rodata.cst4,"aM",@progbits,4
.LCPI0_1:
	.byte	0                               # 0x0
	.byte	1                               # 0x1
	.byte	2                               # 0x2
	.byte	3                               # 0x3
	.section	.text.kernel_0,"ax",@progbits
	.p2align	4, 0x90
	.type	kernel_0,@function
kernel_0:                               # @kernel_0
# %bb.0:                                # %entry
	leaq	3(%rdi), %rax
	cmpq	$4, %rax
	jb	.LBB0_9
# %bb.1:                                # %loop.preheader
	pushq	%rbx
	shrq	$2, %rax
	leaq	-3(%rdi), %r9
	xorl	%r10d, %r10d
	movq	$-4, %r11
	vpmovsxbd	.LCPI0_1(%rip), %xmm0   # xmm0 = [0,1,2,3]
	vpcmpeqd	%xmm1, %xmm1, %xmm1
	jmp	.LBB0_2
	.p2align	5, 0x90
.LBB0_3:                                # %then
                                        #   in Loop: Header=BB0_2 Depth=1
	vbroadcastss	(%rdx), %xmm2
	vmovups	(%rcx,%r10,4), %xmm3
	vfmadd213ps	(%r8,%r10,4), %xmm2, %xmm3 # xmm3 = (xmm2 * xmm3) + mem
	vmovups	%xmm3, (%rsi,%r10,4)
.LBB0_7:                                # %after
                                        #   in Loop: Header=BB0_2 Depth=1
	addq	$4, %r10
	addq	$-4, %rdi
	decq	%rax
	je	.LBB0_8
.LBB0_2:                                # %loop
                                        # =>This Inner Loop Header: Depth=1
	cmpq	%r9, %r10
	jl	.LBB0_3
# %bb.4:                                # %else
                                        #   in Loop: Header=BB0_2 Depth=1
	cmpq	$4, %rdi
	movl	$4, %ebx
	cmovlq	%rdi, %rbx
	cmpq	$-3, %rbx
	cmovlq	%r11, %rbx
	vmovd	%ebx, %xmm2
	vpbroadcastd	%xmm2, %xmm2
	vpcmpgtd	%xmm0, %xmm2, %xmm2
	vmaskmovps	(%rcx,%r10,4), %xmm2, %xmm4
	vmaskmovps	(%r8,%r10,4), %xmm2, %xmm3
	vbroadcastss	(%rdx), %xmm5
	vfmadd231ps	%xmm4, %xmm5, %xmm3     # xmm3 = (xmm5 * xmm4) + xmm3
	leaq	(%rsi,%r10,4), %rbx
	vtestps	%xmm1, %xmm2
	jae	.LBB0_5
# %bb.6:                                # %else7
                                        #   in Loop: Header=BB0_2 Depth=1
	vmovups	%xmm3, (%rbx)
	jmp	.LBB0_7
.LBB0_5:                                # %then5
                                        #   in Loop: Header=BB0_2 Depth=1
	vmaskmovps	%xmm3, %xmm2, (%rbx)
	jmp	.LBB0_7
.LBB0_8:
	popq	%rbx
.LBB0_9:                                # %done
	xorl	%eax, %eax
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
	movq	%rsi, %r9
	movq	%rdi, %rdx
	movq	%r8, %rdi
	movq	%rcx, %rsi
	movq	%r9, %rcx
	movq	%rax, %r8
	callq	kernel_0
	xorl	%ecx, %ecx
	testl	%eax, %eax
	jne	.LBB1_1
.LBB1_2:                                # %select.end
	movl	%ecx, %eax
	popq	%rcx
	retq
.LBB1_1:                                # %select.false
	movl	%eax, %ecx
	jmp	.LBB1_2
.Lfunc_end1:
	.size	def_0, .Lfunc_end1-def_0
                                        # -- End function
