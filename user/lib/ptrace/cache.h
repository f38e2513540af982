/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of read-only pages of files, kept from window to window.
 *
 * Every system call made during a stop slows the program down. So a window takes
 * such pages on trust, and they are compared with the thread's once it runs again.
 */
#ifndef PMU_USER_PTRACE_CACHE_H
#define PMU_USER_PTRACE_CACHE_H

#include <sys/types.h>

#include "kmod/lib/portable.h"

struct traced_cache;

/**
 * traced_cache_new() - Start with no page.
 *
 * Return: The cache, for free(); exits if memory is short.
 */
struct traced_cache *traced_cache_new(void);

/**
 * traced_cache_find() - Borrow a page until traced_cache_confirm().
 * @cache: The cache.
 * @addr: Where the thread maps the page.
 * @inode: The file that it maps there now.
 *
 * Return: The bytes, or NULL.
 */
const u8 *traced_cache_find(struct traced_cache *cache, u64 addr, u64 inode);

/**
 * traced_cache_add() - Keep a page, unless a borrowed one has its place.
 * @cache: The cache.
 * @addr: Where the thread maps the page.
 * @inode: Its file.
 * @bytes: The page, which is copied.
 */
void traced_cache_add(struct traced_cache *cache, u64 addr, u64 inode, const u8 *bytes);

/**
 * traced_cache_confirm() - Compare the borrowed pages with a thread's, and take them back.
 * @cache: The cache.
 * @tid: The thread, which may be running.
 *
 * Return: False if one differs or is gone: the window is then worthless.
 */
bool traced_cache_confirm(struct traced_cache *cache, pid_t tid);

#endif /* PMU_USER_PTRACE_CACHE_H */
