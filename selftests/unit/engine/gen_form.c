// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <stdio.h>

#include "gen_form.h"
#include "gen_random.h"

#define MAX_FORMS	40000
#define MAX_TRIES	200

/* What a form leaves open. */
struct fields {
	u8 prefix;		/* one more, or 0 */
	u8 rxb;			/* with EVEX.R' as bit 3 */
	bool rex;
	bool short_vex;
	u8 vvvv;
	u8 mask;
	bool zeroing;
	bool broadcast;
	u8 modrm;
	u8 sib;
	u64 tail[2];		/* displacement and immediate */
};

static u8 *put_legacy(const struct gen_form *form, const struct fields *f, u8 *at)
{
	if (form->pp == X86_PP_66 || form->pp > X86_PP_F2)
		*at++ = 0x66;
	if (form->pp >= X86_PP_F3)
		*at++ = form->pp & 1 ? 0xf2 : 0xf3;
	if (f->rex || form->w)
		*at++ = 0x40 | form->w << 3 | (f->rxb & 7);
	if (form->map)
		*at++ = 0x0f;
	if (form->map > X86_MAP_0F)
		*at++ = form->map == X86_MAP_0F38 ? 0x38 : 0x3a;
	return at;
}

static u8 *put_vex(const struct gen_form *form, const struct fields *f, u8 *at)
{
	u8 last = (~f->vvvv & 15) << 3 | form->vl << 2 | form->pp;

	if (f->short_vex && form->map == X86_MAP_0F && !form->w) {
		*at++ = 0xc5;
		*at++ = (~f->rxb & 4) << 5 | last;
	} else {
		*at++ = 0xc4;
		*at++ = (~f->rxb & 7) << 5 | form->map;
		*at++ = form->w << 7 | last;
	}
	return at;
}

static u8 *put_evex(const struct gen_form *form, const struct fields *f, u8 *at)
{
	*at++ = 0x62;
	*at++ = (~f->rxb & 7) << 5 | (~f->rxb & 8) << 1 | form->map;
	*at++ = form->w << 7 | (~f->vvvv & 15) << 3 | 4 | form->pp;
	*at++ = f->zeroing << 7 | form->vl << 5 | f->broadcast << 4 | (~f->vvvv & 16) >> 1 |
		f->mask;
	return at;
}

static void assemble(const struct gen_form *form, const struct fields *f, u8 *at)
{
	memset(at, 0, X86_DECODE_BYTES);
	if (f->prefix)
		*at++ = f->prefix;
	if (form->encoding == X86_ENC_LEGACY)
		at = put_legacy(form, f, at);
	else
		at = form->encoding == X86_ENC_VEX ? put_vex(form, f, at) : put_evex(form, f, at);
	*at++ = form->opcode;
	*at++ = f->modrm;
	*at++ = f->sib;
	memcpy(at, f->tail, sizeof(f->tail));
}

static const ZydisDecoder *decoder(void)
{
	static ZydisDecoder the_decoder;

	if (!the_decoder.stack_width)
		ZydisDecoderInit(&the_decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return &the_decoder;
}

bool gen_decode(struct gen_insn *insn)
{
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder(), insn->bytes, X86_MAX_INSN_LEN,
						   &insn->info, insn->operands));
}

/* False also where the form's opcode turns out to be a prefix or an escape. */
static bool probe(const struct gen_form *form, u8 modrm, ZydisDecodedInstruction *info)
{
	struct fields f = { .modrm = modrm, .sib = 0x38 };
	u8 bytes[X86_DECODE_BYTES];
	int tries = form->encoding != X86_ENC_LEGACY && form->memory ? 3 : 1;

	/* A gather needs a mask, and registers that differ. */
	for (; tries--; f.mask ^= 1, f.vvvv = f.mask ? 0 : 9) {
		assemble(form, &f, bytes);
		if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder(), NULL, bytes,
							       X86_MAX_INSN_LEN, info)))
			return info->opcode == form->opcode && info->opcode_map == form->map;
	}
	return false;
}

/* Append a form for each mnemonic that ModRM can select. */
static size_t split_by_modrm(struct gen_form form, struct gen_form *forms)
{
	bool every_rm = form.encoding == X86_ENC_LEGACY && !form.memory;
	ZydisDecodedInstruction info;
	size_t count = 0, i;
	unsigned int low;

	for (low = every_rm ? 0 : 4; low < 64; low += every_rm ? 1 : 8) {
		if (!probe(&form, (form.memory ? 0 : 0xc0) | low, &info))
			continue;
		if (form.memory && !(info.attributes & ZYDIS_ATTRIB_HAS_MODRM))
			break;
		for (i = 0; i < count && forms[i].mnemonic != info.mnemonic; i++)
			;
		if (i == count) {
			form.mnemonic = info.mnemonic;
			form.isa_set = info.meta.isa_set;
			forms[count++] = form;
		}
		forms[i].modrms |= every_rm ? BIT_ULL(low) : 0xffULL << (low - 4);
	}
	return count;
}

size_t gen_find_forms(const struct gen_form **found)
{
	static struct gen_form forms[MAX_FORMS];
	size_t count = 0;
	unsigned int n;

	for (n = 0; n < 3 * 4 * 256 * 2 * 2 * 12; n++) {
		struct gen_form form = {
			.memory = n & 1, .w = n >> 1 & 1, .opcode = n >> 2, .map = n >> 10 & 3,
			.encoding = (n >> 12) / 12,
		};
		unsigned int variant = (n >> 12) % 12;

		form.pp = form.encoding == X86_ENC_LEGACY ? variant : variant % 4;
		form.vl = form.encoding == X86_ENC_LEGACY ? 0 : variant / 4;
		if (form.pp > 5 || form.vl > form.encoding || (form.encoding && !form.map))
			continue;
		assert(count + 64 <= MAX_FORMS);
		count += split_by_modrm(form, forms + count);
	}
	*found = forms;
	return count;
}

static u8 pick_modrm(const struct gen_form *form, bool chained)
{
	const u64 first_four_registers = 0x0f0f0f0f, same_register = 0x8040201008040201ULL;
	u64 choices = form->modrms;
	unsigned int skip;
	u8 low;

	if (chained && choices & first_four_registers)
		choices &= first_four_registers;
	/* That is an idiom, with code of its own. */
	if (choices & same_register && gen_one_in(10))
		choices &= same_register;
	for (skip = gen_below(__builtin_popcountll(choices)); skip; skip--)
		choices &= choices - 1;
	low = __builtin_ctzll(choices);

	if (!form->memory)
		return 0xc0 | low;
	/* Ask for a SIB byte. */
	if (chained || gen_one_in(4))
		low = (low & 0x38) | 4;
	return chained ? low : gen_below(3) << 6 | low;
}

static void encode(const struct gen_form *form, bool chained, u8 *bytes)
{
	static const u8 prefixes[] = { 0xf0, 0xf0, 0x67, 0x67, 0x64, 0x65, 0x2e, 0x3e };
	struct fields f = {};

	if (gen_one_in(6))
		f.prefix = chained ? 0xf0 : prefixes[gen_below(ARRAY_SIZE(prefixes))];
	f.rxb = chained || gen_one_in(2) ? 0 : gen_below(16);
	f.rex = gen_one_in(2);
	f.short_vex = gen_one_in(2);
	f.modrm = pick_modrm(form, chained);
	f.sib = chained && form->memory ? 0x25 : gen_bits();
	/* Unlike CPUs, Zydis 4.0 takes this for r13d, not for "no base". */
	if (f.prefix == 0x67 && form->memory && f.modrm < 0x40 && f.sib % 8 == 5)
		f.rxb &= ~1;
	f.vvvv = gen_one_in(8) ? f.modrm & 7 : gen_below(chained ? 4 : 32);
	if (gen_one_in(4))
		f.vvvv = 0;
	f.mask = gen_one_in(2) ? gen_below(chained ? 3 : 8) : 0;
	f.zeroing = gen_one_in(3);
	f.broadcast = gen_one_in(form->memory ? 4 : 32);
	f.tail[0] = gen_bits();
	f.tail[1] = gen_bits();
	assemble(form, &f, bytes);
}

void gen_encode_any(const struct gen_form *form, struct gen_insn *insn)
{
	encode(form, false, insn->bytes);
}

bool gen_encode(const struct gen_form *form, bool chained, struct gen_insn *insn)
{
	const struct ZydisDecodedInstructionRawImm_ *imm = insn->info.raw.imm;
	unsigned int tries;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		encode(form, chained, insn->bytes);
		if (!gen_decode(insn) || insn->info.mnemonic != form->mnemonic)
			continue;
		if (imm->size) {
			u64 value = gen_one_in(2) ? gen_bits() : gen_integer();

			memcpy(insn->bytes + imm->offset, &value, imm->size / 8);
		}
		return gen_decode(insn);
	}
	return false;
}

const char *gen_describe(const struct gen_insn *insn)
{
	static char text[256];
	struct gen_insn copy = *insn;
	bool valid = gen_decode(&copy);
	ZydisFormatter formatter;
	int i, at = 0;

	for (i = 0; i < (valid ? copy.info.length : X86_MAX_INSN_LEN); i++)
		at += sprintf(text + at, "%02x ", insn->bytes[i]);
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	if (valid)
		ZydisFormatterFormatInstruction(&formatter, &copy.info, copy.operands,
						copy.info.operand_count_visible, text + at,
						sizeof(text) - at, ZYDIS_RUNTIME_ADDRESS_NONE,
						NULL);
	return text;
}
