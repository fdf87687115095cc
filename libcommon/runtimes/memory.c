#include "runtimes/memory.h"

#include <stdlib.h>

#include "runtimes/read_log.h"

/* Smaller than the kernel's pages, since objects are small and copying costs by the byte. */
enum { CACHED_PAGE_SIZE = 1024, USUAL_PAGE_LIMIT = 512, PAGES_A_CALL = 512 };

struct cached_page {
	uint64_t address;
	bool is_used; /* since the last refresh */
	uint8_t bytes[CACHED_PAGE_SIZE];
};

void target_memory_deinit(struct target_memory *memory)
{
	free(memory->pages);
	table_deinit(&memory->by_address);
}

static void drop_pages(struct target_memory *memory)
{
	memory->drops++;
	while (memory->page_count)
		table_remove(&memory->by_address, memory->pages[--memory->page_count].address);
}

void target_memory_forget(struct target_memory *memory)
{
	drop_pages(memory);
	memory->failed = false;
}

/* Reads the `count` pages after the cached ones, whose addresses are set. Returns how many. */
static size_t fetch_pages(struct target_memory *memory, size_t count)
{
	struct cached_page *pages = memory->pages + memory->page_count;
	struct iovec local[PAGES_A_CALL];
	struct iovec remote[PAGES_A_CALL];

	for (size_t i = 0; i < count; i++) {
		local[i] = (struct iovec){ pages[i].bytes, CACHED_PAGE_SIZE };
		remote[i] = (struct iovec){ (void *)(uintptr_t)pages[i].address, CACHED_PAGE_SIZE };
	}
	count = memory->source->read(memory->source, local, remote, count);
	for (size_t i = 0; i < count; i++) {
		pages[i].is_used = false;
		table_put(&memory->by_address, pages[i].address, &pages[i]);
	}
	memory->page_count += count;
	return count;
}

void target_memory_refresh(struct target_memory *memory)
{
	size_t cached = memory->page_count;
	size_t used = 0;

	target_memory_forget(memory);
	for (size_t i = 0; i < cached; i++)
		if (memory->pages[i].is_used)
			memory->pages[used++].address = memory->pages[i].address;
	while (used && fetch_pages(memory, MIN(used, PAGES_A_CALL)) == PAGES_A_CALL)
		used -= PAGES_A_CALL;
}

static struct cached_page *find_page(struct target_memory *memory, uint64_t address)
{
	struct cached_page *page = table_get(&memory->by_address, address);

	if (page || !address)
		return page;

	size_t limit = memory->page_limit ?: USUAL_PAGE_LIMIT;

	if (!memory->pages)
		memory->pages = memory_allocate(limit, sizeof(*memory->pages));
	if (memory->page_count == limit)
		drop_pages(memory);
	memory->pages[memory->page_count].address = address;
	fetch_pages(memory, 1);
	return table_get(&memory->by_address, address);
}

static bool fail(struct target_memory *memory)
{
	memory->failed = true;
	return false;
}

bool target_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) % CACHED_PAGE_SIZE;
		size_t piece = MIN(CACHED_PAGE_SIZE - offset, size - done);
		struct cached_page *page = find_page(memory, address + done - offset);

		if (!page) {
			memset(bytes, 0, size);
			return fail(memory);
		}
		page->is_used = true;
		memcpy((uint8_t *)bytes + done, page->bytes + offset, piece);
		done += piece;
	}
	if (memory->log)
		read_log_add(memory->log, address, bytes, size);
	return true;
}

bool target_append(struct target_memory *memory, uint64_t address, uint64_t size, size_t limit,
		   struct buffer *buffer)
{
	if (size > limit || !target_read(memory, address, buffer_room(buffer, size), size))
		return fail(memory);
	buffer->size += size;
	return true;
}

bool target_append_text(struct target_memory *memory, uint64_t address, size_t limit,
			struct buffer *buffer)
{
	size_t start = buffer->size;
	uint8_t byte;

	for (size_t i = 0; i <= limit && target_read(memory, address + i, &byte, 1); i++) {
		if (!byte)
			return true;
		buffer_add_byte(buffer, byte);
	}
	buffer->size = start;
	return fail(memory);
}
