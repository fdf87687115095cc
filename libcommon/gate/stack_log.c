#include "gate/stack_log.h"

#include <stdlib.h>

#include "base/cursor.h"

void stack_log_deinit(struct stack_log *log)
{
	buffer_deinit(&log->bytes);
	free(log->weights.items);
	free(log->path.items);
	*log = (struct stack_log){ 0 };
}

void stack_log_add(struct stack_log *log, const uint32_t *locations, size_t depth)
{
	size_t shared = 0;

	while (shared < MIN(depth, log->path.count) && log->path.items[shared] == locations[shared])
		shared++;
	buffer_add_uleb(&log->bytes, shared);
	buffer_add_uleb(&log->bytes, depth);
	RESERVE(log->path.items, log->path.capacity, depth);
	for (log->path.count = shared; log->path.count < depth; log->path.count++) {
		log->path.items[log->path.count] = locations[log->path.count];
		buffer_add_uleb(&log->bytes, locations[log->path.count]);
	}
	*PUSH(&log->weights) = 0;
}

size_t stack_log_read(struct stack_log *log, size_t *offset)
{
	struct cursor rest = cursor_over(log->bytes.bytes + *offset, log->bytes.size - *offset);
	size_t shared = cursor_uleb(&rest);

	log->path.count = cursor_uleb(&rest);
	for (size_t i = shared; i < log->path.count; i++)
		log->path.items[i] = (uint32_t)cursor_uleb(&rest);
	*offset += cursor_offset(&rest);
	return shared;
}
