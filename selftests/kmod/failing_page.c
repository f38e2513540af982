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

static void flush(void *addr)
{
	/* Not every kernel exports a way to flush. */
	asm volatile("invlpg (%0)" : : "r"(addr) : "memory");
}

static int hide(const char *text, const struct kernel_param *param)
{
	unsigned long direct;
	unsigned int level;
	int err = take_page(text);

	if (err)
		return err;

	/* set_memory_np() is not exported, but these give the page an entry of its own. */
	direct = (unsigned long)page_address(page);
	err = set_memory_uc(direct, 1) ?: set_memory_wb(direct, 1);
	if (err)
		return err;
	hidden = lookup_address(direct, &level);
	if (level != PG_LEVEL_4K) {
		hidden = NULL;
		return -EOPNOTSUPP;
	}
	hidden->pte &= ~_PAGE_PRESENT;
	on_each_cpu(flush, (void *)direct, 1);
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
		hidden->pte |= _PAGE_PRESENT;
#ifdef CONFIG_MEMORY_FAILURE
	ClearPageHWPoison(page);
#endif
	put_page(page);
}
module_exit(failing_page_exit);

MODULE_DESCRIPTION("A failing page for the pmu_ext selftests");
MODULE_LICENSE("GPL");
