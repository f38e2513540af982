/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A 32-bit program that needs no library. It counts, and waits for a signal that never comes,
 * in turns. It exits 1 if a wait ends other than by its timeout.
 */
#define TURNS		10
#define EAGAIN		11

	.globl	_start
_start:	mov	r4, #TURNS
1:	mov	r5, #0x400000
2:	subs	r5, r5, #1
	bne	2b
	adr	r0, no_signals
	mov	r1, #0
	adr	r2, brief
	mov	r3, #8
	mov	r7, #177		/* rt_sigtimedwait */
	svc	#0
	adds	r0, r0, #EAGAIN
	movne	r0, #1
	bne	3f
	subs	r4, r4, #1
	bne	1b
3:	mov	r7, #1			/* exit */
	svc	#0

no_signals:	.long 0, 0
brief:		.long 0, 300000000

	.section .note.GNU-stack, "", %progbits
