// SPDX-License-Identifier: GPL-2.0
/* Learns the shape of each opcode, by translating samples that differ in one field. */
#include "arch/x86/lib/decode/opcodes.h"
#include "arch/x86/lib/run/shapes.h"

#define REGISTER_MODRM	0xc0
#define HIGH_BYTE_REG	0x20
#define HIGH_BYTE_RM	0x04
#define NR_VARIANTS	16

struct sample {
	unsigned int place;	/* in x86_shapes.opcodes */
	u8 rex_w;
	u8 modrm;
	bool has_modrm;
	bool by_reg;
};

/* Returns the length without REX and the escape, or 0. A @rex of 0 leaves that prefix out. */
static unsigned int translate(const struct sample *sample, u8 rex, u8 modrm_bits, u8 imm,
			      struct x86_uop *uop)
{
	u8 bytes[X86_DECODE_BYTES] = {};
	unsigned int start = 0, at;
	struct x86_insn insn;

	if (rex)
		bytes[start++] = rex | sample->rex_w;
	if (sample->place > U8_MAX)
		bytes[start++] = 0x0f;
	at = start;
	bytes[at++] = sample->place;
	if (sample->has_modrm)
		bytes[at++] = sample->modrm | modrm_bits;
	bytes[at] = imm;
	if (x86_decode(bytes, X86_MAX_INSN_LEN, &insn) != X86_DECODE_OK ||
	    !x86_uop_translate(&insn, uop))
		return 0;
	return insn.len - start;
}

/* Returns false if the opcode itself names a high byte. */
static bool find_high_bytes(const struct sample *sample, struct x86_shape *shape)
{
	struct x86_uop uop;

	if (sample->rex_w)
		return true;
	if (!sample->by_reg && !translate(sample, 0, HIGH_BYTE_REG, 0, &uop))
		shape->high_bytes |= HIGH_BYTE_REG;
	if (sample->modrm >= REGISTER_MODRM && !translate(sample, 0, HIGH_BYTE_RM, 0, &uop))
		shape->high_bytes |= HIGH_BYTE_RM;
	return translate(sample, 0, 0, 0, &uop);
}

/* Returns the sample's length, or 0 if it has no shape. */
static unsigned int learn_shape(const struct sample *sample, struct x86_shape *shape)
{
	struct x86_uop plain, reg, rm, imm;
	unsigned int len = translate(sample, X86_REX, 0, 0, &plain);

	if (!len || !translate(sample, X86_REX | X86_REX_R, 0, 0, &reg) ||
	    !translate(sample, X86_REX | X86_REX_B, 0, 0, &rm) ||
	    !translate(sample, X86_REX, 0, 1, &imm) || !find_high_bytes(sample, shape))
		return 0;

	shape->reg_places = (reg.operands - plain.operands) / 8;
	shape->rm_places = (rm.operands - plain.operands) / 8;
	shape->operands = plain.operands;
	if (!sample->has_modrm)
		shape->operands -= sample->place % 8 * shape->rm_places;
	shape->action = plain.action;
	shape->imm = plain.imm;
	shape->disp = plain.disp;
	shape->imm_to_imm = plain.imm - imm.imm;
	shape->imm_to_disp = plain.disp - imm.disp;
	return len;
}

/* Many opcodes share their shapes. Returns 0, where none are, if there is no room. */
static unsigned int add_shapes(struct x86_shapes *shapes, const struct x86_shape *added,
			       unsigned int count)
{
	unsigned int first;

	for (first = 0; first + count <= shapes->count; first++) {
		if (!memcmp(&shapes->shapes[first], added, count * sizeof(*added)))
			return first;
	}
	if (shapes->count + count > X86_MAX_SHAPES)
		return 0;
	first = shapes->count;
	memcpy(&shapes->shapes[first], added, count * sizeof(*added));
	shapes->count += count;
	return first;
}

/* An opcode's first shape sets its length. Any that differ are dropped. */
static unsigned int learn_variants(struct x86_shapes *shapes, struct sample *sample)
{
	struct x86_shape_opcode *opcode = &shapes->opcodes[sample->place];
	struct x86_shape variants[NR_VARIANTS] = {};

	for (unsigned int variant = 0; variant <= opcode->variants; variant++) {
		unsigned int len;

		sample->modrm = (variant & 1 ? REGISTER_MODRM : 0) | variant / 2 << 3;
		len = learn_shape(sample, &variants[variant]);
		if (!opcode->len && len && len <= 1U + sample->has_modrm + sizeof(s32))
			opcode->len = len;
		if (!len || len != opcode->len)
			memset(&variants[variant], 0, sizeof(*variants));
	}
	return add_shapes(shapes, variants, opcode->variants + 1);
}

static void learn_opcode(struct x86_shapes *shapes, unsigned int place)
{
	const struct x86_opcode *row = &(place > U8_MAX ? x86_0f_map : x86_primary_map)[(u8)place];
	struct x86_shape_opcode *opcode = &shapes->opcodes[place];
	struct sample sample = {
		.place = place,
		.has_modrm = row->form & X86_FORM_MODRM,
		.by_reg = row->form & X86_FORM_BY_REG,
	};

	/* Prefixes, and the escapes to other maps, have no operation either. */
	if ((row->form & X86_FORM_IRREGULAR) || (!sample.has_modrm && row->op == X86_OP_INVALID))
		return;
	opcode->variants = sample.by_reg ? NR_VARIANTS - 1 : sample.has_modrm;
	opcode->modrm_mask = sample.has_modrm ? U8_MAX : 0;
	opcode->first[0] = learn_variants(shapes, &sample);
	sample.rex_w = X86_REX_W;
	opcode->first[1] = learn_variants(shapes, &sample);
	if (opcode->len)
		opcode->imm_unused = 32 - (opcode->len - 1 - sample.has_modrm) * 8;
}

static void describe_addressing(struct x86_shapes *shapes)
{
	static const u8 disp_lens[4] = { 0, 1, 4, 0 };

	for (unsigned int byte = 0; byte < ARRAY_SIZE(shapes->modrms); byte++) {
		struct x86_shape_modrm *modrm = &shapes->modrms[byte];
		unsigned int disp_len = (byte & 0xc7) == 5 ? 4 : disp_lens[byte >> 6];

		modrm->has_sib = byte < REGISTER_MODRM && byte % 8 == 4;
		modrm->len = modrm->has_sib + disp_len;
		modrm->disp_unused = 32 - disp_len * 8;
		modrm->variant = (byte >> 3 & 7) * 2 + (byte >= REGISTER_MODRM);
	}
	for (unsigned int index = 0; index < X86_NR_GPRS; index++) {
		for (unsigned int scale = 0; scale < 4; scale++)
			shapes->indexes[index / 8][scale * 8 + index % 8] =
				(index == X86_RSP ? X86_REG_ZERO : index) | scale << 8;
	}
}

void x86_shapes_learn(struct x86_shapes *shapes)
{
	/* These stay empty, for the opcodes that have none. */
	shapes->count = NR_VARIANTS;
	describe_addressing(shapes);
	for (unsigned int place = 0; place < ARRAY_SIZE(shapes->opcodes); place++)
		learn_opcode(shapes, place);
}
