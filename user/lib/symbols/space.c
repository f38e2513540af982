// SPDX-License-Identifier: GPL-2.0
/* A treap: a search tree by address, and a heap by random rank, which keeps it shallow. */
#include <sys/auxv.h>

#include "user/lib/symbols/space.h"
#include "user/lib/util/must.h"

struct address_space {
	struct mapping mapping;
	struct address_space *below, *above;
	u32 rank;
	u32 owners;
};

/* Seeded by the kernel, so that no file can be made to build a deep tree. */
static u32 random_rank(void)
{
	static unsigned short state[3];
	static bool seeded;

	if (!seeded)
		memcpy(state, (const void *)getauxval(AT_RANDOM), sizeof(state));
	seeded = true;
	return nrand48(state);
}

static struct address_space *new_node(const struct mapping *mapping)
{
	struct address_space *node = must(malloc(sizeof(*node)));

	*node = (struct address_space){ .mapping = *mapping, .rank = random_rank(), .owners = 1 };
	return node;
}

struct address_space *address_space_copy(struct address_space *space)
{
	if (space)
		space->owners++;
	return space;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
void address_space_free(struct address_space *space)
{
	if (!space || --space->owners)
		return;
	address_space_free(space->below);
	address_space_free(space->above);
	free(space);
}

/* Trades a share of @node for a node that may be changed. */
static struct address_space *own_node(struct address_space *node)
{
	struct address_space *own;

	if (node->owners == 1)
		return node;
	node->owners--;
	own = must(malloc(sizeof(*own)));
	*own = *node;
	own->owners = 1;
	address_space_copy(own->below);
	address_space_copy(own->above);
	return own;
}

/* Parts a tree by where its mappings start, and cuts off the one that crosses @addr. */
static void split(struct address_space *node, u64 addr, struct address_space **below,
		  struct address_space **above)
{
	while (node) {
		node = own_node(node);
		if (node->mapping.start < addr) {
			node->mapping.end = MIN(node->mapping.end, addr);
			*below = node;
			below = &node->above;
			node = node->above;
		} else {
			*above = node;
			above = &node->below;
			node = node->below;
		}
	}
	*below = NULL;
	*above = NULL;
}

static struct address_space *join(struct address_space *below, struct address_space *above)
{
	struct address_space *root, **slot = &root;

	while (below && above) {
		if (below->rank > above->rank) {
			*slot = own_node(below);
			slot = &(*slot)->above;
			below = *slot;
		} else {
			*slot = own_node(above);
			slot = &(*slot)->below;
			above = *slot;
		}
	}
	*slot = below ?: above;
	return root;
}

void address_space_map(struct address_space **space, const struct mapping *mapping)
{
	const struct mapping *last = address_space_find(*space, mapping->end);
	struct address_space *below, *rest, *covered, *above, *added = new_node(mapping);

	if (last && last->start < mapping->end) {
		struct mapping tail = *last;

		tail.offset += mapping->end - tail.start;
		tail.start = mapping->end;
		added = join(added, new_node(&tail));
	}
	split(*space, mapping->start, &below, &rest);
	split(rest, mapping->end, &covered, &above);
	*space = join(join(below, added), above);
	address_space_free(covered);
}

const struct mapping *address_space_find(const struct address_space *space, u64 addr)
{
	while (space && (addr < space->mapping.start || addr >= space->mapping.end))
		space = addr < space->mapping.start ? space->below : space->above;
	return space ? &space->mapping : NULL;
}
