// SPDX-License-Identifier: GPL-2.0
/* Events, and the hardware's sources, against a made-up sysfs. */
#include <sys/stat.h>

#include "user/lib/event/meaning.h"
#include "user/lib/event/open.h"
#include "user/lib/event/sources.h"

#include "kselftest_harness.h"

static struct event_spec spec;
static struct failure why;

static void put(const char *pmu, const char *name, const char *text)
{
	static const char *const folders[] = { "", "format", "events" };
	char path[128];
	FILE *file;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		snprintf(path, sizeof(path), "%s/%s/%s", pmu_sysfs_root, pmu, folders[i]);
		mkdir(path, 0700);
	}
	snprintf(path, sizeof(path), "%s/%s/%s", pmu_sysfs_root, pmu, name);
	file = fopen(path, "we");
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void make_sysfs(void)
{
	static char root[32];

	pmu_sysfs_root = mkdtemp(strcpy(root, "sysfs.XXXXXX"));
	put("cpu", "type", "4");
	put("cpu", "format/event", "config:0-7,32-35");
	put("cpu", "format/ldlat", "config1:0-15");
	put("cpu", "format/edge", "config:18");
	put("cpu", "events/mem-loads", "event=0xcd,ldlat=3");
	put("ext_lbr", "type", "11");
	put("ext_lbr", "format/model", "config:40-47");
	put("ext_lbr", "format/trigger", "config2:4-7");
}

static bool is_refused(const char *text, const char *message)
{
	return event_parse(text, &spec, &why) && strstr(why.text, message);
}

TEST(names_and_modifiers)
{
	make_sysfs();
	ASSERT_EQ(0, event_parse("instructions:upp", &spec, &why));
	EXPECT_EQ((u64)PERF_COUNT_HW_INSTRUCTIONS, spec.attr.config);
	EXPECT_TRUE(spec.attr.exclude_kernel && spec.attr.exclude_hv && !spec.attr.exclude_user);
	EXPECT_TRUE(spec.attr.precise_ip == 2);
	ASSERT_EQ(0, event_parse("r20c4", &spec, &why));
	EXPECT_TRUE(spec.attr.type == PERF_TYPE_RAW && spec.attr.config == 0x20c4);
	EXPECT_FALSE(spec.levels_given || spec.attr.exclude_kernel);
	ASSERT_EQ(0, event_parse("cycles/period=010,name=tick/k", &spec, &why));
	EXPECT_TRUE(spec.attr.sample_period == 10 && spec.attr.exclude_user);
	EXPECT_STREQ("tick", spec.name);
}

TEST(terms_and_aliases)
{
	make_sysfs();
	ASSERT_EQ(0, event_parse("cpu/event=0x1c4,edge/", &spec, &why));
	EXPECT_EQ(0x1000400c4ULL, spec.attr.config);
	ASSERT_EQ(0, event_parse("cpu/mem-loads,ldlat=30,edge=0/P", &spec, &why));
	EXPECT_TRUE(spec.attr.config == 0xcd && spec.attr.config1 == 30 && spec.precise_max);
	EXPECT_TRUE(spec.given[0] & BIT(18));
	ASSERT_EQ(0, event_parse("mem-loads:u", &spec, &why));
	EXPECT_TRUE(spec.attr.type == 4 && spec.attr.config1 == 3);
	ASSERT_EQ(0, event_parse("ext_lbr/model=Nehalem, trigger=branches/u", &spec, &why));
	EXPECT_TRUE(spec.attr.config == 1ULL << 40 && spec.attr.config2 == 3 << 4);
}

TEST(refusals_name_the_cause)
{
	make_sysfs();
	EXPECT_TRUE(is_refused("cpu/event=0x1000/", "has 12 bits"));
	EXPECT_TRUE(is_refused("cpu/event=-1/", "expected a number"));
	EXPECT_TRUE(is_refused("cpu/umask=1/", "there are edge, event, ldlat"));
	EXPECT_TRUE(is_refused("cpu/edge", "closing '/'"));
	EXPECT_TRUE(is_refused("cpu/period=0/", "above 0"));
	EXPECT_TRUE(is_refused("ext_lbr/model=zen/", "one of exact, nehalem"));
	EXPECT_TRUE(is_refused("ext_pt//", "module loaded?"));
	EXPECT_TRUE(is_refused("cycles:pppp", "at most 3"));
	EXPECT_TRUE(is_refused("", "no event"));
}

TEST(lists_and_groups)
{
	struct event_list list = {};

	ASSERT_EQ(0, event_list_add(&list, "cycles, {cpu/a,b/u,cs:p,faults}:uS,{cs}", &why));
	ASSERT_EQ(5U, list.count);
	EXPECT_STREQ("cycles", list.events[0].text);
	EXPECT_STREQ("cpu/a,b/uS", list.events[1].text);
	EXPECT_STREQ("cs:puS", list.events[2].text);
	EXPECT_STREQ("faults:uS", list.events[3].text);
	EXPECT_TRUE(!list.events[0].group && list.events[3].group == 1);
	EXPECT_EQ(2U, list.events[4].group);
	EXPECT_EQ(-1, event_list_add(&list, "{cycles,cs", &why));
	EXPECT_EQ(-1, event_list_add(&list, "{cycles,{cs}}", &why));
	EXPECT_EQ(-1, event_list_add(&list, "cycles}", &why));
	event_set_level(list.events[1].text, "k");
	EXPECT_STREQ("cpu/a,b/Sk", list.events[1].text);
}

static struct event_meaning meaning;

static enum event_kind kind_of(const char *text)
{
	event_meaning(text, &meaning);
	return meaning.kind;
}

TEST(what_an_event_is_for)
{
	EXPECT_EQ(EVENT_TAKEN_BRANCHES, kind_of("BR_INST_RETIRED.NEAR_TAKEN:uppp"));
	EXPECT_STREQ("uppp", meaning.modifiers);
	EXPECT_EQ(EVENT_TAKEN_BRANCHES, kind_of("br_inst_retired:near_taken:u"));
	EXPECT_STREQ("u", meaning.modifiers);
	EXPECT_EQ(EVENT_TAKEN_BRANCHES, kind_of("cpu/event=0xc4,umask=0x20,name=x,period=9/upp"));
	EXPECT_TRUE(meaning.rate == 9 && !meaning.freq);
	EXPECT_EQ(EVENT_TAKEN_BRANCHES, kind_of("cpu/branch-brs/"));
	EXPECT_EQ(EVENT_CYCLES, kind_of("r0076:p"));
	EXPECT_EQ(EVENT_LOADS, kind_of("cpu/mem-loads,ldlat=30/P"));
	EXPECT_STREQ("ldlat=30", meaning.terms);
	EXPECT_EQ(EVENT_OTHER, kind_of("cpu/event=0xc4,umask=0x20,cmask=2/"));
	EXPECT_EQ(EVENT_OTHER, kind_of("cpu/event=0xc5/"));
	EXPECT_EQ(EVENT_OTHER, kind_of("branch-misses"));
	EXPECT_EQ(EVENT_OTHER, kind_of("cycles/period=0/"));
	EXPECT_EQ(EVENT_OTHER, kind_of("sched:sched_switch"));
}

TEST(filters_and_registers)
{
	u64 bits;

	ASSERT_EQ(0, branch_filter_parse("u", &bits, &why));
	EXPECT_EQ((u64)PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY, bits);
	ASSERT_EQ(0, branch_filter_parse("COND,ind_jmp,save_type", &bits, &why));
	EXPECT_EQ((u64)PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_IND_JUMP |
		  PERF_SAMPLE_BRANCH_TYPE_SAVE, bits);
	ASSERT_EQ(0, regs_parse("RAX,ip,r8,xmm1", &bits, &why));
	EXPECT_EQ(0xc00010101ULL, bits);
	EXPECT_EQ(-1, regs_parse("ds", &bits, &why));
	EXPECT_EQ(-1, regs_parse("", &bits, &why));
}

TEST(a_drop_in_name_is_not_hardware)
{
	make_sysfs();
	EXPECT_STREQ("cpu/mem-loads,ldlat=30/P", source_memory_event());
	put("ibs_op", "type", "9");
	EXPECT_STREQ("ibs_op//", source_memory_event());
	put("ibs_op", "format/trigger", "config2:4-7");
	put("cpu", "format/trigger", "config2:4-7");
	EXPECT_FALSE(source_memory_event());
}

static bool explains(int err, const char *message)
{
	event_explain(&spec, 0, err, &why);
	return strstr(why.text, message);
}

TEST(each_refusal_of_a_trigger_is_explained)
{
	make_sysfs();
	ASSERT_EQ(0, event_parse("ext_lbr/trigger=cycles/u", &spec, &why));
	EXPECT_TRUE(explains(ENODEV, "no hardware counter of cycles"));
	EXPECT_TRUE(explains(EBUSY, "no hardware counter is free"));
	EXPECT_TRUE(explains(ERANGE, "out of range"));
	EXPECT_TRUE(explains(EOPNOTSUPP, "ext_lbr cannot serve"));
	ASSERT_EQ(0, event_parse("ext_lbr/model=9/u", &spec, &why));
	EXPECT_TRUE(explains(ERANGE, "model is out of range: it is at most 6"));
}

TEST_HARNESS_MAIN
