// SPDX-License-Identifier: GPL-2.0
#include "circuit.h"

/* Both callees keep frame pointers. The table's filters and types are perf's numbers. */
asm(".pushsection .text\n"
"	.globl circuit_run, circuit_exit, circuit_lap\n"
"circuit_run:\n"
#ifdef __x86_64__
"	push %rbp\n"
"	mov %rsp, %rbp\n"
"	xor %r8d, %r8d\n"
"	lea .Linner(%rip), %r9\n"
"	lea .Lto_zero_call(%rip), %r10\n"
"	movabs $0x1122334455667788, %r11\n"
".Ltop:\n"
"	inc %r8\n"
".Lcall:	call .Louter\n"
".Ljump:	jmp .Lindirect_jump\n"
"	ud2\n"
".Louter:\n"
"	push %rbp\n"
"	mov %rsp, %rbp\n"
".Lindirect_call: call *%r9\n"
".Lafter_inner:\n"
"	pop %rbp\n"
".Louter_ret: ret\n"
".Linner:\n"
"	push %rbp\n"
"	mov %rsp, %rbp\n"
"	pop %rbp\n"
".Linner_ret: ret\n"
".Lindirect_jump: jmp *%r10\n"
"	ud2\n"
".Lto_zero_call:\n"
"	nop\n"
".Lzero_call: call .Lnext\n"
".Lnext:	pop %rax\n"
"	cmp %rdi, %r8\n"
".Lloop:	jb .Ltop\n"
"	mov $110, %eax\n"		/* getppid */
"circuit_exit:\n"
"	syscall\n"
"	pop %rbp\n"
"	ret\n"
#else
/* The outer one signs its return address. */
"	stp x29, x30, [sp, -16]!\n"
"	mov x29, sp\n"
"	mov x9, 0\n"
"	adr x12, .Linner\n"
"	adr x10, .Lto_zero_call\n"
"	ldr x11, =0x1122334455667788\n"
".Ltop:\n"
"	add x9, x9, 1\n"
".Lcall:	bl .Louter\n"
".Ljump:	b .Lindirect_jump\n"
"	udf 0\n"
".Louter:\n"
"	paciasp\n"
"	stp x29, x30, [sp, -16]!\n"
"	mov x29, sp\n"
".Lindirect_call: blr x12\n"
".Lafter_inner:\n"
"	ldp x29, x30, [sp], 16\n"
"	autiasp\n"
".Louter_ret: ret\n"
".Linner:\n"
"	bti c\n"
"	stp x29, x30, [sp, -16]!\n"
"	mov x29, sp\n"
"	ldp x29, x30, [sp], 16\n"
".Linner_ret: ret\n"
".Lindirect_jump: br x10\n"
"	udf 0\n"
".Lto_zero_call:\n"
"	bti j\n"
".Lzero_call: bl .Lnext\n"
".Lnext:	cmp x9, x0\n"
".Lloop:	b.lo .Ltop\n"
"	mov x8, 173\n"		/* getppid */
"circuit_exit:\n"
"	svc 0\n"
"	ldp x29, x30, [sp], 16\n"
"	ret\n"
"	.ltorg\n"
#endif
"	.popsection\n"
"	.pushsection .data.rel.ro, \"aw\"\n"
"	.balign 8\n"
"circuit_lap:\n"
"	.quad .Lcall, .Louter, 0x2010, 4\n"
"	.quad .Lindirect_call, .Linner, 0x50, 5\n"
"	.quad .Linner_ret, .Lafter_inner, 0x20, 6\n"
"	.quad .Louter_ret, .Ljump, 0x20, 6\n"
"	.quad .Ljump, .Lindirect_jump, 0, 2\n"
"	.quad .Lindirect_jump, .Lto_zero_call, 0x1000, 3\n"
"	.quad .Lzero_call, .Lnext, 0x2010, 4\n"
"	.quad .Lloop, .Ltop, 0x400, 1\n"
"	.popsection\n");

int circuit_find(__u64 from)
{
	for (int i = 0; i < CIRCUIT_BRANCHES; i++) {
		if (circuit_lap[i].from == from)
			return i;
	}
	return -1;
}

bool circuit_holds(__u64 ip)
{
	const struct circuit_branch *loop = &circuit_lap[CIRCUIT_BRANCHES - 1];

	return ip >= loop->to && ip <= loop->from;
}

static bool selected(int index, __u64 filter)
{
	return filter & (PERF_SAMPLE_BRANCH_ANY | circuit_lap[index].filters);
}

bool circuit_follows(const struct perf_branch_entry *entries, __u64 nr, __u64 filter)
{
	int index = nr ? circuit_find(entries->from) : 0;

	if (nr && (index < 0 || !selected(index, filter)))
		return false;

	for (__u64 i = 0; i < nr; i++) {
		const struct circuit_branch *expected = &circuit_lap[index];

		if (entries[i].from != expected->from || entries[i].to != expected->to)
			return false;
		if ((filter & PERF_SAMPLE_BRANCH_TYPE_SAVE) && entries[i].type != expected->type)
			return false;
		do {
			index = (index + CIRCUIT_BRANCHES - 1) % CIRCUIT_BRANCHES;
		} while (!selected(index, filter));
	}
	return true;
}
