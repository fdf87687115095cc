#include "host/proc_maps.h"

#include <stdlib.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/hash.h"

enum {
	MAX_STACK_SIZE = 8 << 20,
	/* A coroutine's stack lies in a heap, and nothing tells where it ends. */
	MAX_HEAP_STACK_SIZE = 128 << 10,
	MIN_PAGE_SIZE = 4096,
	REST_PER_READING = 10,
};

enum { CODE_GENERATED = 1, CODE_OF_FILE };

#define SWAP_MEMORY SECOND

void proc_maps_deinit(struct proc_maps *maps)
{
	free(maps->ranges.items);
	table_deinit(&maps->announced);
	*maps = (struct proc_maps){ .host = maps->host, .pid = maps->pid, .queue = maps->queue };
}

static int compare_with_range(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct memory_range *range = element;

	return (address >= range->end) - (address < range->start);
}

static const struct memory_range *find_range(const struct proc_maps *maps, uint64_t address)
{
	if (!maps->ranges.count)
		return NULL;
	return bsearch(&address, maps->ranges.items, maps->ranges.count,
		       sizeof(struct memory_range), compare_with_range);
}

/* A library that was overwritten and loaded again has the same line as before. */
static uint64_t identify_code(struct host *host, const char *line, int32_t tid, const char *path)
{
	AUTO_FREE char *reached = text_format("/proc/%d/root%s", tid, path);
	int64_t modified = path[0] == '/' ? host->examine_file(host, reached).modified : 0;

	return hash_keyed((uint64_t)modified, line, strlen(line));
}

void proc_maps_parse(struct proc_maps *maps, char *text, int32_t tid, int64_t time)
{
	SCOPED(table) known = maps->announced;
	struct observed_mapping mapping = { 0 };
	uint64_t guard_end = 0;

	maps->announced = (struct table){ 0 };
	maps->ranges.count = 0;
	for (const char *line; (line = strsep(&text, "\n")) && *line;) {
		struct observed_mapping previous = mapping;
		bool is_code = procfs_parse_mapping(line, &mapping);
		uint64_t end = mapping.start + mapping.size;

		*PUSH(&maps->ranges) = (struct memory_range){
			.start = mapping.start,
			.end = end,
			.is_stack = mapping.start == guard_end || !strcmp(mapping.path, "[stack]"),
			.is_code = is_code,
		};
		if (!strcmp(mapping.path, "[stack]"))
			maps->first_stack_end = end;
		guard_end = strstr(line, " ---p ") ? end : 0;
		if (!is_code || !maps->queue)
			continue;

		uint64_t key = identify_code(maps->host, line, tid, mapping.path);
		table_put_number(&maps->announced, key,
				 mapping.path[0] == '/' ? CODE_OF_FILE : CODE_GENERATED);
		if (!table_get_number(&known, key))
			procfs_push_mapping(maps->pid, tid, time, &mapping, &previous, maps->queue);
	}
	TABLE_FOR_EACH(entry, &known)
		if (entry->number == CODE_OF_FILE &&
		    !table_get_number(&maps->announced, entry->key))
			maps->unloaded_at = time;
}

static void read_maps(struct proc_maps *maps, int32_t tid, int64_t time)
{
	SCOPED(buffer) text = { 0 };
	int64_t began = maps->host->read_clock(maps->host, CLOCK_THREAD_CPUTIME_ID);

	if (!procfs_read(maps->host, &text, "/proc/%d/task/%d/maps", maps->pid, tid) || !text.size)
		return;
	proc_maps_parse(maps, buffer_text(&text), tid, time);
	maps->is_stale = false;
	maps->rests_until =
		time +
		REST_PER_READING *
			(maps->host->read_clock(maps->host, CLOCK_THREAD_CPUTIME_ID) - began);
}

void proc_maps_cover(struct proc_maps *maps, int32_t tid, uint64_t address, int64_t time)
{
	if (address && !find_range(maps, address))
		read_maps(maps, tid, time);
}

void proc_maps_cover_code(struct proc_maps *maps, int32_t tid, uint64_t pc, int64_t time)
{
	const struct memory_range *range = find_range(maps, pc);

	if (maps->queue && !(range && range->is_code))
		read_maps(maps, tid, time);
}

void proc_maps_refresh(struct proc_maps *maps, int32_t tid, uint64_t address, int64_t time)
{
	if (maps->is_stale && time >= maps->rests_until)
		read_maps(maps, tid, time);
	else
		proc_maps_cover(maps, tid, address, time);
}

bool proc_maps_follow_swaps(struct proc_maps *maps, int32_t tid, int64_t time)
{
	if (!maps->unloaded_at || time - maps->unloaded_at > SWAP_MEMORY)
		return false;
	read_maps(maps, tid, time);
	return true;
}

struct stack_copy proc_maps_copy(const struct proc_maps *maps, int32_t tid, uint64_t address,
				 size_t size, struct buffer *space)
{
	struct iovec here = { buffer_room(space, size), size };

	/* A read that fails part of the way has most likely met the end of the stack. */
	for (; here.iov_len; here.iov_len = here.iov_len > MIN_PAGE_SIZE ? here.iov_len / 2 : 0) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
		struct iovec there = { (void *)(uintptr_t)address, here.iov_len };

		if (maps->host->read_memory(maps->host, tid, &here, &there, 1))
			break;
	}
	return (struct stack_copy){ address, here.iov_base, here.iov_len };
}

struct stack_copy proc_maps_copy_stack(const struct proc_maps *maps, int32_t tid, uint64_t sp,
				       uint64_t top, struct buffer *space)
{
	const struct memory_range *range = find_range(maps, sp);

	if (!range)
		return (struct stack_copy){ .address = sp };

	unsigned red_zone = maps->host->arch->red_zone;
	uint64_t start = sp - range->start < red_zone ? range->start : sp - red_zone;
	bool has_top = top > sp && top < range->end;
	size_t limit = has_top || range->is_stack ? MAX_STACK_SIZE : MAX_HEAP_STACK_SIZE;

	return proc_maps_copy(maps, tid, start, MIN((has_top ? top : range->end) - start, limit),
			      space);
}

uint64_t proc_maps_end_of(const struct proc_maps *maps, uint64_t address)
{
	const struct memory_range *range = find_range(maps, address);

	return range ? range->end : 0;
}

bool proc_maps_are_32_bit(const struct proc_maps *maps)
{
	size_t count = maps->ranges.count;

	return count && maps->ranges.items[count - 1].start <= UINT32_MAX;
}
