// SPDX-License-Identifier: GPL-2.0
/*
 * The instruction decoder for 64-bit mode.
 *
 * At most 14 prefixes are read, and at most 18 bytes follow them, so the length
 * is checked only once, at the end. Tables are indexed by a byte or through a
 * mask, which holds under speculation as well.
 */
#include "arch/x86/lib/decode/decode.h"
#include "arch/x86/lib/decode/opcodes.h"
#include "kmod/lib/engine/bytes.h"

#define MAX_PREFIXES	(X86_MAX_INSN_LEN - 1)

struct decoder {
	const u8 *bytes;
	struct x86_insn *insn;
	unsigned int at;
	unsigned int rex;	/* VEX and EVEX give theirs in the same bits */
	unsigned int flags;
	unsigned int op;
	unsigned int form;
	unsigned int imm;
	unsigned int rm_size;
	bool invalid;
};

static __always_inline u8 next_byte(struct decoder *d)
{
	return d->bytes[d->at++];
}

static __always_inline void apply_prefix(struct decoder *d, u8 prefix)
{
	struct x86_insn *insn = d->insn;

	/* REX counts only as the last prefix. */
	d->rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
	if (prefix == 0x66) {
		d->flags |= X86_INSN_OPSIZE;
		insn->pp = insn->pp ?: X86_PP_66;
	} else if (prefix == 0xf3 || prefix == 0xf2) {
		insn->pp = prefix == 0xf3 ? X86_PP_F3 : X86_PP_F2;
	} else if (prefix == 0x64 || prefix == 0x65) {
		insn->segment = X86_REG_FS + (prefix & 1);
	} else if (prefix == 0x67) {
		d->flags |= X86_INSN_ADDR32;
	} else if (prefix == 0xf0) {
		d->flags |= X86_INSN_LOCK;
	}
}

static __always_inline void read_prefixes(struct decoder *d)
{
	/* Half of all instructions have a lone REX, which no predictor could guess. */
	bool rex = (d->bytes[0] & 0xf0) == 0x40;

	d->rex = d->bytes[0] & -rex;
	d->at = rex;
	while (unlikely(x86_primary_map[d->bytes[d->at]].form & X86_FORM_PREFIX) &&
	       d->at < MAX_PREFIXES) {
		apply_prefix(d, next_byte(d));
		d->at &= 15;
	}
	d->flags |= d->rex & X86_REX ? X86_INSN_REX : 0;
}

static __always_inline void use_row(struct decoder *d, const struct x86_opcode *row)
{
	d->op = row->op;
	d->form |= row->form;
	d->imm |= row->imm;
	d->rm_size |= row->rm_size;
}

static __always_inline void use_op(struct decoder *d, enum x86_op op, enum x86_imm imm)
{
	d->op = op;
	d->form = X86_FORM_MODRM;
	d->imm = imm;
}

static __always_inline void read_escaped_opcode(struct decoder *d)
{
	struct x86_insn *insn = d->insn;
	u8 opcode = next_byte(d);

	if (likely(opcode != 0x38 && opcode != 0x3a)) {
		insn->map = X86_MAP_0F;
		insn->opcode = opcode;
		use_row(d, &x86_0f_map[opcode]);
		return;
	}
	insn->map = opcode == 0x38 ? X86_MAP_0F38 : X86_MAP_0F3A;
	insn->opcode = next_byte(d);
	if (insn->map == X86_MAP_0F3A)
		use_op(d, X86_OP_VECTOR, X86_IMM_8);
	else if (insn->opcode < 0xf0)
		use_op(d, X86_OP_VECTOR, X86_IMM_NONE);
	else if (insn->opcode < 0xf8)
		use_row(d, &x86_0f38_scalar[insn->opcode & 7]);
	else
		use_op(d, X86_OP_UNSUPPORTED, X86_IMM_NONE);
}

/* The byte that VEX, EVEX and XOP share: W, vvvv, L and pp. */
static __always_inline void read_vex_operands(struct decoder *d, u8 byte)
{
	d->rex |= byte & 0x80 ? X86_REX_W : 0;
	d->insn->vvvv = ~byte >> 3 & 15;
	d->insn->vl = byte >> 2 & 1;
	d->insn->pp = byte & 3;
}

static __always_inline void read_evex(struct decoder *d)
{
	struct x86_insn *insn = d->insn;
	u8 p0 = next_byte(d), p1 = next_byte(d), p2 = next_byte(d);

	d->invalid |= (p0 & 0x08) || !(p1 & 0x04);
	d->rex = ~p0 >> 5 & 7;
	read_vex_operands(d, p1);
	insn->encoding = X86_ENC_EVEX;
	insn->map = p0 & 7;
	insn->reg = ~p0 & 0x10;
	insn->rm = ~p0 >> 2 & 0x10;
	insn->vvvv |= (~p2 & 0x08) << 1;
	insn->vl = p2 >> 5 & 3;
	insn->mask = p2 & 7;
	d->flags |= (p2 & 0x80 ? X86_INSN_ZEROING : 0) | (p2 & 0x10 ? X86_INSN_BROADCAST : 0);
}

static __always_inline void read_vex(struct decoder *d, u8 escape)
{
	struct x86_insn *insn = d->insn;
	u8 byte = next_byte(d);

	insn->encoding = escape == 0x8f ? X86_ENC_XOP : X86_ENC_VEX;
	if (escape == 0xc5) {
		d->rex = byte & 0x80 ? 0 : X86_REX_R;
		insn->map = X86_MAP_0F;
		read_vex_operands(d, byte & 0x7f);
	} else {
		d->rex = ~byte >> 5 & 7;
		insn->map = byte & 31;
		read_vex_operands(d, next_byte(d));
	}
}

static __always_inline void find_xop_opcode(struct decoder *d)
{
	unsigned int map = d->insn->map;

	use_op(d, map <= 10 ? X86_OP_UNSUPPORTED : X86_OP_INVALID,
	       map == 8 ? X86_IMM_8 : map == 10 ? X86_IMM_32 : X86_IMM_NONE);
}

static __always_inline void find_vex_opcode(struct decoder *d)
{
	struct x86_insn *insn = d->insn;
	bool vex = insn->encoding == X86_ENC_VEX;
	u8 opcode = insn->opcode;

	if (insn->map == X86_MAP_0F) {
		bool imm = (opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
			   (opcode >= 0xc4 && opcode <= 0xc6);

		use_op(d, X86_OP_VECTOR, imm ? X86_IMM_8 : X86_IMM_NONE);
		if (vex && opcode == 0x77)
			d->form = 0;
	} else if (vex && insn->map == X86_MAP_0F38 && (opcode & 0xf8) == 0xf0) {
		use_row(d, &x86_vex_0f38_scalar[opcode & 7]);
		d->invalid |= insn->vl;
	} else if (vex && insn->map == X86_MAP_0F3A && opcode == 0xf0) {
		use_row(d, &x86_vex_0f3a_scalar);
		d->invalid |= insn->vl;
	} else if (insn->map == X86_MAP_0F3A) {
		use_op(d, X86_OP_VECTOR, X86_IMM_8);
	} else if (insn->map == X86_MAP_0F38 || (!vex && (insn->map == 5 || insn->map == 6))) {
		use_op(d, X86_OP_VECTOR, X86_IMM_NONE);
	}
}

static __always_inline void read_extended_opcode(struct decoder *d, u8 escape)
{
	struct x86_insn *insn = d->insn;

	d->invalid = d->rex || insn->pp;
	if (escape == 0x62)
		read_evex(d);
	else
		read_vex(d, escape);
	insn->opcode = next_byte(d);
	if (escape == 0x8f)
		find_xop_opcode(d);
	else
		find_vex_opcode(d);
}

static __always_inline void read_opcode(struct decoder *d)
{
	u8 opcode = next_byte(d);

	if (opcode == 0x0f) {
		read_escaped_opcode(d);
	} else if (unlikely((opcode & 0xfe) == 0xc4 || opcode == 0x62 ||
			    (opcode == 0x8f && (d->bytes[d->at] & 31) >= 8))) {
		read_extended_opcode(d, opcode);
	} else {
		d->insn->opcode = opcode;
		use_row(d, &x86_primary_map[opcode]);
	}
}

static __always_inline s32 read_signed(struct decoder *d, unsigned int size)
{
	d->at += size;
	return bytes_get_signed(d->bytes + d->at - size, 32 - size * 8);
}

static __always_inline void read_address(struct decoder *d, u8 modrm)
{
	struct x86_insn *insn = d->insn;
	unsigned int mod = modrm >> 6;
	bool has_sib = (modrm & 7) == 4;
	/* Without SIB, act as if there were one with that base and no index. */
	u8 sib = choose(has_sib, d->bytes[d->at], 0x20 | (modrm & 7));
	unsigned int index = (sib >> 3 & 7) | ((d->rex & X86_REX_X & -has_sib) << 2);
	bool no_base = ((modrm & 0xc0) | (sib & 7)) == 5;

	d->at += has_sib;
	d->flags |= X86_INSN_MEM | has_sib * X86_INSN_SIB | (mod == 1) * X86_INSN_DISP8;
	insn->base = choose(no_base, has_sib ? X86_REG_ZERO : X86_REG_IP,
			    (sib & 7) | (d->rex & X86_REX_B) << 3);
	insn->index = choose(index == X86_RSP, X86_REG_ZERO, index);
	insn->scale = sib >> 6;
	insn->disp = read_signed(d, mod * mod + no_base * 4);
}

static __always_inline void read_modrm(struct decoder *d)
{
	struct x86_insn *insn = d->insn;
	u8 modrm = next_byte(d);

	insn->modrm = modrm;
	insn->reg |= (modrm >> 3 & 7) | (d->rex & X86_REX_R) << 1;
	insn->rm |= (modrm & 7) | (d->rex & X86_REX_B) << 3;
	if (modrm < 0xc0)
		read_address(d, modrm);
	if (unlikely(d->form & X86_FORM_BY_PREFIX))
		use_row(d, &x86_by_prefix[d->op % X86_BY_PREFIX_ROWS][insn->pp & 3]);
	if (d->form & X86_FORM_BY_REG)
		use_row(d, &x86_by_reg[d->op % X86_BY_REG_ROWS][modrm >> 3 & 7]);
}

static enum x86_op op_of_0f01(const struct x86_insn *insn)
{
	if (insn->modrm == 0xd0 && !insn->pp)
		return X86_OP_XGETBV;
	/* xtest, rdpkru, rdtscp and rdpru */
	if (insn->modrm == 0xd6 || insn->modrm == 0xee || insn->modrm == 0xf9 ||
	    insn->modrm == 0xfd)
		return X86_OP_UNKNOWABLE;
	return X86_OP_UNSUPPORTED;
}

static enum x86_op op_of_0fae(const struct x86_insn *insn)
{
	unsigned int reg = insn->reg & 7;

	if (insn->pp)
		return X86_OP_UNSUPPORTED;
	if (insn->modrm >= 0xc0)
		return reg >= 5 ? X86_OP_NOP : X86_OP_INVALID;	/* the fences */
	return reg == 7 ? X86_OP_CLFLUSH : X86_OP_VECTOR;	/* fxsave to xsaveopt */
}

static enum x86_op op_of_0fc7(const struct x86_insn *insn)
{
	unsigned int reg = insn->reg & 7;

	if (insn->modrm >= 0xc0)
		return reg >= 6 ? X86_OP_UNKNOWABLE : X86_OP_INVALID;	/* rdrand, rdseed, rdpid */
	if (reg == 1)
		return X86_OP_CMPXCHG_PAIR;
	if (reg == 4 && !insn->pp)
		return X86_OP_VECTOR;					/* xsavec */
	return reg >= 3 ? X86_OP_FAULT : X86_OP_INVALID;
}

/* Opcodes whose meaning hangs on more than the tables can say. */
static enum x86_op irregular_op(const struct x86_insn *insn, enum x86_op op, unsigned int rex)
{
	switch (insn->map << 8 | insn->opcode) {
	case 0x090:
		if (!(rex & X86_REX_B))
			return X86_OP_NOP;
		return insn->pp == X86_PP_F3 ? X86_OP_UNSUPPORTED : op;
	case 0x0c6:
	case 0x0c7:
		return insn->modrm == 0xf8 ? op : X86_OP_INVALID;
	case 0x101:
		return op_of_0f01(insn);
	case 0x10d:
		return insn->modrm < 0xc0 ? op : X86_OP_UNSUPPORTED;
	case 0x11e:
		return insn->pp == X86_PP_F3 && (insn->modrm & 0xf8) == 0xc8 ? X86_OP_RDSSP : op;
	case 0x1ae:
		return op_of_0fae(insn);
	case 0x1c7:
		return op_of_0fc7(insn);
	case 0x3f0:
		return insn->vvvv ? X86_OP_INVALID : op;
	default:
		return op;
	}
}

static __always_inline void apply_irregular(struct decoder *d)
{
	d->op = irregular_op(d->insn, d->op, d->rex);
	if (d->op == X86_OP_NOP)
		d->form &= ~X86_FORM_INSN_FLAGS;
	else if (d->op == X86_OP_CMPXCHG_PAIR)
		d->form |= X86_FORM_LOCKABLE;
	else if (d->op == X86_OP_ADCX || d->op == X86_OP_ADOX)
		d->flags &= ~X86_INSN_OPSIZE;
}

static __always_inline unsigned int operand_size(const struct decoder *d)
{
	/* By prefix 66, REX.W, X86_FORM_BYTE and X86_FORM_STACK, from bit 0 up. */
	static const u8 sizes[16] = { 4, 2, 8, 8, 1, 1, 1, 1, 8, 2, 8, 8, 1, 1, 1, 1 };

	return sizes[(d->flags & X86_INSN_OPSIZE ? 1 : 0) | (d->rex & X86_REX_W) >> 2 |
		     (d->form & (X86_FORM_BYTE | X86_FORM_STACK)) << 1];
}

static __always_inline void read_immediate(struct decoder *d, unsigned int size)
{
	/* For operands of 8, 1, 2 and 4 bytes, at size % 8. */
	static const u8 lengths[X86_NR_IMMS][8] = {
		[X86_IMM_8]	 = { 1, 1, 1, 0, 1 },
		[X86_IMM_16]	 = { 2, 2, 2, 0, 2 },
		[X86_IMM_ENTER]	 = { 3, 3, 3, 0, 3 },
		[X86_IMM_32]	 = { 4, 4, 4, 0, 4 },
		[X86_IMM_SIZED]	 = { 4, 1, 2, 0, 4 },
		[X86_IMM_FULL]	 = { 8, 1, 2, 0, 4 },
		[X86_IMM_OFFSET] = { 8, 8, 8, 0, 8 },
	};
	unsigned int length = lengths[d->imm % X86_NR_IMMS][size % 8];

	d->insn->imm = read_signed(d, min_t(unsigned int, length, 4));
	if (likely(length < 8))
		return;
	if (d->op == X86_OP_MOV)
		d->op = X86_OP_MOV_IMM64;
	else if (d->flags & X86_INSN_ADDR32)
		return;
	d->insn->disp = read_signed(d, 4);
}

static __always_inline bool is_valid(const struct decoder *d)
{
	bool mem = d->flags & X86_INSN_MEM;

	if (unlikely(d->flags & X86_INSN_LOCK) && !(mem && (d->form & X86_FORM_LOCKABLE)))
		return false;
	return !d->invalid && d->op != X86_OP_INVALID &&
	       !choose(mem, 0, d->form & X86_FORM_MEM_ONLY);
}

enum x86_decode_status x86_decode(const u8 *bytes, unsigned int size, struct x86_insn *insn)
{
	struct decoder d = { .bytes = bytes, .insn = insn };

	*insn = (struct x86_insn){
		.base = X86_REG_ZERO,
		.index = X86_REG_ZERO,
		.segment = X86_REG_ZERO,
	};
	read_prefixes(&d);
	read_opcode(&d);
	if (d.form & X86_FORM_MODRM)
		read_modrm(&d);
	else
		insn->rm = choose(d.form & X86_FORM_IN_OPCODE,
				  (insn->opcode & 7) | (d.rex & X86_REX_B) << 3, X86_RAX);
	if (unlikely(d.form & X86_FORM_IRREGULAR))
		apply_irregular(&d);
	insn->size = operand_size(&d);
	insn->rm_size = min_t(u8, d.rm_size - 1, insn->size - 1) + 1;
	read_immediate(&d, insn->size);

	insn->len = d.at;
	insn->op = d.op;
	insn->flags = d.flags | (d.form & X86_FORM_INSN_FLAGS) |
		      (d.rex & X86_REX_W ? X86_INSN_W : 0);
	if (unlikely(d.at > min_t(unsigned int, size, X86_MAX_INSN_LEN)))
		return size < X86_MAX_INSN_LEN ? X86_DECODE_SHORT : X86_DECODE_INVALID;
	return is_valid(&d) ? X86_DECODE_OK : X86_DECODE_INVALID;
}

enum engine_branch_class x86_insn_class(const struct x86_insn *insn)
{
	static const u8 classes[X86_NR_OPS] = {
		[X86_OP_SYSCALL]	= BRANCH_SYSCALL,
		[X86_OP_SYSRET]		= BRANCH_SYSRET,
		[X86_OP_INT]		= BRANCH_INT,
		[X86_OP_IRET]		= BRANCH_IRET,
		[X86_OP_FAR_JMP]	= BRANCH_IND_JMP,
		[X86_OP_FAR_CALL]	= BRANCH_IND_CALL,
		[X86_OP_FAR_RET]	= BRANCH_RET,
		[X86_OP_JCC]		= BRANCH_JCC,
		[X86_OP_LOOP]		= BRANCH_JCC,
		[X86_OP_JMP]		= BRANCH_JMP,
		[X86_OP_IND_JMP]	= BRANCH_IND_JMP,
		[X86_OP_CALL]		= BRANCH_CALL,
		[X86_OP_IND_CALL]	= BRANCH_IND_CALL,
		[X86_OP_RET]		= BRANCH_RET,
	};

	if (insn->op == X86_OP_CALL && !insn->imm)
		return BRANCH_ZERO_CALL;
	return classes[array_index_nospec(insn->op, X86_NR_OPS)];
}
