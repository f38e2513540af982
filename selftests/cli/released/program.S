/* SPDX-License-Identifier: GPL-2.0 */
/* What the recordings are of. It must never change, or they no longer fit its code. */
	.globl _start
_start:
	mov $1500000, %r12d
	lea cells(%rip), %rbx
	lea second(%rip), %r13
	xor %ebp, %ebp
lap:
	call first
	test $1, %r12b
	jz even
	call *%r13
even:
	dec %r12d
	jnz lap
	mov $60, %eax
	xor %edi, %edi
	syscall

first:
	push %rbp
	mov %rsp, %rbp
	mov %r12d, %eax
	and $7, %eax
	mov (%rbx,%rax,8), %rdx
	mov %rdx, 64(%rbx)
	pop %rbp
	ret

second:
	incq (%rbx)
	ret

	.bss
cells:
	.zero 128
