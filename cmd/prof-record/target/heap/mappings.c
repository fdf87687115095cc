#include "prof-record/target/heap/mappings.h"

#include "base/memory.h"
#include "prof-record/target/heap/kernel.h"

enum { FIRST_CAPACITY = 64 };

void mapping_list_deinit(struct mapping_list *list)
{
	if (list->items)
		KERNEL_CALL(SYS_munmap, list->items, list->capacity * sizeof(*list->items));
	*list = (struct mapping_list){ 0 };
}

bool mapping_list_reserve(struct mapping_list *list)
{
	if (list->count < list->capacity)
		return true;

	struct mapping_list grown = { .count = list->count,
				      .capacity = MAX(2 * list->capacity, FIRST_CAPACITY) };

	grown.items = kernel_map(NULL, grown.capacity * sizeof(*grown.items), -1, MADV_DONTFORK);
	if (!grown.items)
		return false;
	for (size_t i = 0; i < list->count; i++)
		grown.items[i] = list->items[i];
	mapping_list_deinit(list);
	*list = grown;
	return true;
}

static uintptr_t end_of(const struct block *mapping)
{
	return mapping->address + mapping->length;
}

/* The index of the first mapping that begins below `address`. */
static size_t find_below(const struct mapping_list *list, uintptr_t address)
{
	size_t low = 0;

	for (size_t high = list->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (list->items[middle].address < address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

bool mapping_list_holds(const struct mapping_list *list, uintptr_t address)
{
	size_t index = find_below(list, address + 1);

	return index < list->count && address < end_of(&list->items[index]);
}

static void insert(struct mapping_list *list, size_t index, struct block mapping)
{
	memmove(&list->items[index + 1], &list->items[index],
		(list->count++ - index) * sizeof(mapping));
	list->items[index] = mapping;
}

/* Neighbours without weight become one, so that there are hardly more than the kernel has. */
void mapping_list_add(struct mapping_list *list, struct block mapping)
{
	size_t index = find_below(list, mapping.address);
	struct block *above = &list->items[index ? index - 1 : 0];

	if (mapping.weight || !index || above->weight || above->address != end_of(&mapping)) {
		insert(list, index, mapping);
		return;
	}
	above->address = mapping.address;
	above->length += mapping.length;
	above->number = mapping.number;
}

/* Moves the first `length` bytes of a mapping, and their share of its weight, to the result. */
static struct block split(struct block *mapping, size_t length)
{
	struct block head = *mapping;

	head.length = length;
	if (length < mapping->length)
		head.weight =
			(uint64_t)((double)head.weight / (double)mapping->length * (double)length);
	mapping->address += length;
	mapping->length -= length;
	mapping->weight -= head.weight;
	return head;
}

bool mapping_list_cut(struct mapping_list *list, uintptr_t start, uintptr_t end, uint64_t last,
		      struct block *part)
{
	size_t index = find_below(list, end);

	while (index < list->count && end_of(&list->items[index]) > start &&
	       list->items[index].number > last)
		index++;
	if (index == list->count || end_of(&list->items[index]) <= start)
		return false;

	struct block *rest = &list->items[index];
	struct block head = split(rest, MAX(start, rest->address) - rest->address);

	*part = split(rest, MIN(end, end_of(rest)) - rest->address);
	if (head.length && rest->length)
		insert(list, index + 1, head);
	else if (head.length)
		*rest = head;
	else if (!rest->length)
		memmove(rest, rest + 1, (--list->count - index) * sizeof(*rest));
	return true;
}
