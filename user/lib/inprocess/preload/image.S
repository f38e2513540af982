/* SPDX-License-Identifier: GPL-2.0 */
/* The finished library, as a part of pmu-user: one file is all that a container needs. */
	.section .rodata
	.globl inprocess_image, inprocess_image_end
inprocess_image:
	.incbin IMAGE
inprocess_image_end:

	.section .note.GNU-stack, "", %progbits
