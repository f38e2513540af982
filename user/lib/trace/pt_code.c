// SPDX-License-Identifier: GPL-2.0
#include "user/lib/trace/pt_code.h"

#include "user/lib/util/must.h"
#include "user/lib/trace/sink.h"

/* Handing a file over costs about as much as this many reads. */
#define READS_PER_FILE	256
/* libipt searches its files one by one, so start afresh after so many. */
#define MAX_FILES	512
/* Address space that stays mapped; only what the trace passes through is touched. */
#define MAX_MAPPED	BIT_ULL(32)

static int copy_code(struct pt_code *code, u64 addr, u8 *buffer, size_t size)
{
	u64 skip = addr - code->recent_addr;

	if (skip >= code->recent.size) {
		if (maps_code(code->maps, code->pid, addr, &code->recent) != IMAGE_OK) {
			code->recent.size = 0;
			return -pte_nomap;
		}
		code->recent_addr = addr;
		skip = 0;
	}
	size = MIN(size, code->recent.size - skip);
	memcpy(buffer, code->recent.bytes + skip, size);
	return (int)size;
}

static int read_slowly(u8 *buffer, size_t size, const struct pt_asid *asid, uint64_t ip, void *data)
{
	struct pt_code *code = data;
	int copied = copy_code(code, ip, buffer, size);

	code->slow_reads++;
	if (copied < 0)
		code->lacked_addr = ip;
	return copied;
}

/* If this fails, as for the vdso, the code goes on being read slowly. */
static void hand_over(struct pt_code *code, u64 addr)
{
	const struct mapping *mapping = maps_find(code->maps, code->pid, addr);
	const char *path = mapping && !mapping->kernel ? image_path(mapping->image) : NULL;
	int id;

	code->slow_reads = 0;
	if (!path)
		return;
	id = pt_iscache_add_file(code->files, path, mapping->offset, mapping->end - mapping->start,
				 mapping->start);
	if (id > 0)
		pt_image_add_cached(code->image, code->files, id, NULL);
	code->nr_files = MAX(code->nr_files, id);
}

void pt_code_select(struct pt_code *code, u32 pid)
{
	if (code->image && code->pid == pid && code->generation == maps_generation(code->maps))
		return;
	code->pid = pid;
	code->generation = maps_generation(code->maps);
	code->recent.size = 0;
	pt_image_free(code->image);
	code->image = must(pt_image_alloc(NULL));
	pt_image_set_callback(code->image, read_slowly, code);
	if (code->files && code->nr_files < MAX_FILES)
		return;
	pt_iscache_free(code->files);
	code->files = must(pt_iscache_alloc(NULL));
	code->nr_files = 0;
	pt_iscache_set_limit(code->files, MAX_MAPPED);
}

static const u8 *skip_prefixes(const u8 *bytes, enum pt_exec_mode mode)
{
	static const bool legacy[256] = {
		[0x26] = true, [0x2e] = true, [0x36] = true, [0x3e] = true, [0x64] = true,
		[0x65] = true, [0x66] = true, [0x67] = true, [0xf0] = true, [0xf2] = true,
		[0xf3] = true,
	};

	while (legacy[*bytes] || (mode == ptem_64bit && (*bytes & 0xf0) == 0x40))
		bytes++;
	return bytes;
}

static struct pt_branch branch(unsigned int flags, enum pt_need need)
{
	return (struct pt_branch){ TRACE_BRANCH | flags, need };
}

/* @opcode is the byte after 0x0f. */
static struct pt_branch system_branch(const u8 *opcode)
{
	if (*opcode == 0x05 || *opcode == 0x34)
		return branch(TRACE_CALL | TRACE_SYSCALL, PT_NEED_TARGET);
	if (*opcode == 0x07 || *opcode == 0x35)
		return branch(TRACE_RETURN | TRACE_SYSCALL, PT_NEED_TARGET);
	/* vmcall, then vmlaunch and vmresume */
	if (*opcode == 0x01 && opcode[1] >= 0xc1 && opcode[1] <= 0xc3)
		return branch(TRACE_CALL | (opcode[1] == 0xc1 ? TRACE_INTERRUPT : TRACE_VMENTRY),
			      PT_NEED_TARGET);
	return (struct pt_branch){};
}

/* libipt's class does not tell direct from indirect, nor one far branch from another. */
static struct pt_branch unconditional_branch(const u8 *opcode)
{
	unsigned int extension = opcode[1] >> 3 & 7;

	switch (*opcode) {
	case 0xe8:
		return branch(TRACE_CALL, PT_NEED_NOTHING);
	case 0xe9:
	case 0xeb:
		return branch(0, PT_NEED_NOTHING);
	case 0xff:
		if (extension < 2 || extension > 5)
			break;
		return branch(extension < 4 ? TRACE_CALL : 0, PT_NEED_TARGET);
	case 0x9a:
		return branch(TRACE_CALL, PT_NEED_TARGET);
	case 0xea:
		return branch(0, PT_NEED_TARGET);
	case 0xca:
	case 0xcb:
		return branch(TRACE_RETURN, PT_NEED_TARGET);
	case 0xcc ... 0xce:
	case 0xf1:
		return branch(TRACE_CALL | TRACE_INTERRUPT, PT_NEED_TARGET);
	case 0xcf:
		return branch(TRACE_RETURN | TRACE_INTERRUPT, PT_NEED_TARGET);
	case 0x0f:
		return system_branch(opcode + 1);
	default:
		break;
	}
	return (struct pt_branch){};
}

struct pt_branch pt_code_last_branch(struct pt_code *code, const struct pt_block *block)
{
	/* The zeros at the end stop the search for the opcode. */
	u8 bytes[pt_max_insn_size + 3] = {};

	if (code->slow_reads >= READS_PER_FILE)
		hand_over(code, code->recent_addr);
	if (block->iclass == ptic_cond_jump)
		return branch(TRACE_CONDITIONAL, PT_NEED_BIT);
	if (block->iclass == ptic_return)
		return branch(TRACE_RETURN, PT_NEED_BIT_OR_TARGET);
	if (block->truncated)
		memcpy(bytes, block->raw, pt_max_insn_size);
	else
		copy_code(code, block->end_ip, bytes, pt_max_insn_size);
	return unconditional_branch(skip_prefixes(bytes, block->mode));
}

void pt_code_release(struct pt_code *code)
{
	pt_image_free(code->image);
	pt_iscache_free(code->files);
}
