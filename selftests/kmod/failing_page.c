// SPDX-License-Identifier: GPL-2.0
/*
 * Does to one page of the writer what a memory error does, but leaves it mapped there, as it
 * is until the error has been handled. Write its address to a parameter; unload to undo it.
 */
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <asm/set_memory.h>
#include <asm/tlbflush.h>

static struct page *page;
static pte_t *hidden;

static int take_page(const char *text)
{
	unsigned long addr;

	if (page || kstrtoul(text, 0, &addr))
		return -EINVAL;
	return get_user_pages_fast(addr, 1, FOLL_WRITE, &page) == 1 ? 0 : -EFAULT;
}

static int poison(const char *text, const struct kernel_param *param)
{
#ifdef CONFIG_MEMORY_FAILURE
	int err = take_page(text);

	if (!err)
		SetPageHWPoison(page);
	return err;
#else
	return -EOPNOTSUPP;
#endif
}

#ifdef CONFIG_X86

#define ENTRY_VALID	_PAGE_PRESENT

static void flush(void *addr)
{
	/* Not every kernel exports a way to flush. */
	asm volatile("invlpg (%0)" : : "r"(addr) : "memory");
}

static pte_t *entry_of(unsigned long direct)
{
	unsigned int level;
	pte_t *entry;

	/* set_memory_np() is not exported, but these give the page an entry of its own. */
	if (set_memory_uc(direct, 1) || set_memory_wb(direct, 1))
		return NULL;
	entry = lookup_address(direct, &level);
	return level == PG_LEVEL_4K ? entry : NULL;
}

#else

#define ENTRY_VALID	PTE_VALID

static void flush(void *addr)
{
	local_flush_tlb_all();
}

/* With rodata=full, which is the default, every page has an entry of its own. */
static pte_t *entry_of(unsigned long direct)
{
	pgd_t *top = __va(read_sysreg(ttbr1_el1) & GENMASK(47, PAGE_SHIFT));
	pud_t *pud = pud_offset(p4d_offset(pgd_offset_pgd(top, direct), direct), direct);
	pmd_t *pmd = pud_leaf(*pud) ? NULL : pmd_offset(pud, direct);

	return !pmd || pmd_leaf(*pmd) ? NULL : pte_offset_kernel(pmd, direct);
}

#endif

static int hide(const char *text, const struct kernel_param *param)
{
	int err = take_page(text);

	if (err)
		return err;
	hidden = entry_of((unsigned long)page_address(page));
	if (!hidden)
		return -EOPNOTSUPP;
	hidden->pte &= ~ENTRY_VALID;
	on_each_cpu(flush, page_address(page), 1);
	return 0;
}

module_param_call(poison, poison, NULL, NULL, 0200);
MODULE_PARM_DESC(poison, "Mark the page at this address as poisoned");
module_param_call(hide, hide, NULL, NULL, 0200);
MODULE_PARM_DESC(hide, "Take the page at this address out of the direct map");

static void __exit failing_page_exit(void)
{
	if (!page)
		return;
	if (hidden)
		hidden->pte |= ENTRY_VALID;
#ifdef CONFIG_MEMORY_FAILURE
	ClearPageHWPoison(page);
#endif
	put_page(page);
}
module_exit(failing_page_exit);

MODULE_DESCRIPTION("A failing page for the pmu_ext selftests");
MODULE_LICENSE("GPL");
