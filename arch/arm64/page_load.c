// SPDX-License-Identifier: GPL-2.0
/* For PAGE_LOAD()'s fixup, which tells the compiler of no register but the load's own. */
asm("	.pushsection .text.failed_loads, \"ax\"\n"
"	.global count_failed_page_load\n"
"count_failed_page_load:\n"
"	stp	x0, x1, [sp, #-32]!\n"
"	str	x2, [sp, #16]\n"
"	adrp	x0, failed_page_loads\n"
"	add	x0, x0, :lo12:failed_page_loads\n"
"1:	ldxr	w1, [x0]\n"
"	add	w1, w1, #1\n"
"	stxr	w2, w1, [x0]\n"
"	cbnz	w2, 1b\n"
"	ldr	x2, [sp, #16]\n"
"	ldp	x0, x1, [sp], #32\n"
"	ret\n"
"	.popsection\n");
