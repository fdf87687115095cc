#include "prof-record/target/sampler/stack.h"

#include <stdlib.h>
#include <string.h>

#define PROFPIPE_PROTOCOL_ONLY
#include "prof-record/target/profpipe.h"

enum { MAX_FRAMES_SIZE = PROFPIPE_MAX_SAMPLE - sizeof(struct profpipe_record) - sizeof(uint32_t) };

void script_stack_deinit(struct script_stack *stack)
{
	free(stack->frames);
	*stack = (struct script_stack){ 0 };
}

void script_stack_clear(struct script_stack *stack)
{
	*stack = (struct script_stack){ .frames = stack->frames, .capacity = stack->capacity };
}

static bool reserve(struct script_stack *stack, size_t size)
{
	if (size <= stack->capacity)
		return true;

	char *frames = realloc(stack->frames, 2 * size);
	if (!frames)
		return false;
	stack->frames = frames;
	stack->capacity = 2 * size;
	return true;
}

bool script_stack_add(struct script_stack *stack, const char *function, const char *file,
		      struct script_frame_lines lines)
{
	size_t function_size = strlen(function) + 1;
	size_t file_size = strlen(file) + 1;
	size_t size = stack->size + sizeof(lines) + function_size + file_size;

	stack->is_truncated |= size > MAX_FRAMES_SIZE || stack->depth == MAX_SCRIPT_DEPTH;
	stack->has_failed |= !stack->is_truncated && !reserve(stack, size);
	if (stack->is_truncated || stack->has_failed)
		return false;

	char *next = mempcpy(stack->frames + stack->size, &lines, sizeof(lines));
	memcpy(mempcpy(next, function, function_size), file, file_size);
	stack->size = size;
	stack->depth++;
	return true;
}
