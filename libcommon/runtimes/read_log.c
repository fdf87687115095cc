#include "runtimes/read_log.h"

#include <stdlib.h>

/* Each range costs the kernel as much as this many bytes do. Twice MAX_RANGES is IOV_MAX. */
enum { RANGE_SIZE = 1024, MAX_RANGES = 512 };

void read_log_deinit(struct read_log *log)
{
	free(log->reads.items);
	buffer_deinit(&log->copy);
}

void read_log_add(struct read_log *log, uint64_t address, const void *bytes, size_t size)
{
	struct logged_read read = { address, 0, size };

	if (size > sizeof(read.value))
		return;
	memcpy(&read.value, bytes, size);
	*PUSH(&log->reads) = read;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct logged_read *first = left, *second = right;

	return COMPARE(first->address, second->address);
}

static uint64_t offset_in(const struct iovec *range, const struct logged_read *read)
{
	return read->address - (uintptr_t)range->iov_base;
}

/* Covers the sorted reads. Returns how many ranges that takes, or 0 if too many. */
static size_t make_ranges(const struct read_log *log, struct iovec *ranges)
{
	size_t count = 0;

	for (size_t i = 0; i < log->reads.count; i++) {
		const struct logged_read *read = &log->reads.items[i];

		if (!count || offset_in(&ranges[count - 1], read) > RANGE_SIZE - read->size) {
			if (count == MAX_RANGES)
				return 0;
			ranges[count++] = (struct iovec){ (void *)(uintptr_t)read->address, 0 };
		}
		struct iovec *last = &ranges[count - 1];

		last->iov_len = MAX(last->iov_len, offset_in(last, read) + read->size);
	}
	return count;
}

static bool agrees(const struct read_log *log, const struct iovec *local,
		   const struct iovec *remote)
{
	for (size_t i = 0, range = 0; i < log->reads.count; i++) {
		const struct logged_read *read = &log->reads.items[i];

		range += offset_in(&remote[range], read) + read->size > remote[range].iov_len;
		if (memcmp((uint8_t *)local[range].iov_base + offset_in(&remote[range], read),
			   &read->value, read->size) != 0)
			return false;
	}
	return true;
}

bool read_log_holds(struct read_log *log, struct memory_source *source)
{
	struct iovec local[2 * MAX_RANGES];
	struct iovec remote[2 * MAX_RANGES];

	if (!log->reads.count)
		return true;
	SORT_LIST(&log->reads, compare_addresses);

	size_t count = make_ranges(log, remote);
	uint8_t *room = buffer_room(&log->copy, 2 * count * RANGE_SIZE);

	memcpy(remote + count, remote, count * sizeof(*remote));
	for (size_t i = 0; i < 2 * count; room += remote[i++].iov_len)
		local[i] = (struct iovec){ room, remote[i].iov_len };
	return count && source->read(source, local, remote, 2 * count) == 2 * count &&
	       agrees(log, local, remote) && agrees(log, local + count, remote);
}
