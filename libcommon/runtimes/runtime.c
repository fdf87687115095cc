#include "runtimes/runtime.h"

#include <stdlib.h>

void runtime_stack_deinit(struct runtime_stack *stack)
{
	free(stack->items);
}

bool runtime_stack_add(struct runtime_stack *stack, const struct runtime_frame *frame)
{
	if (stack->count >= MAX_RUNTIME_DEPTH) {
		stack->is_truncated = true;
		return false;
	}
	*PUSH(stack) = *frame;
	return true;
}

static bool is_library_of(const struct runtime_kind *kind, const char *path)
{
	return text_has_prefix(text_basename(path), kind->library);
}

bool runtime_may_be_library(const char *path)
{
	for (const struct runtime_kind *const *kind = runtime_kinds; *kind; kind++)
		if (is_library_of(*kind, path))
			return true;
	return false;
}

const struct runtime_kind *runtime_recognize(struct runtime_image *image)
{
	for (const struct runtime_kind *const *kind = runtime_kinds; *kind; kind++)
		if ((image->is_main || is_library_of(*kind, image->path)) &&
		    runtime_image_defines(image, (*kind)->symbol))
			return *kind;
	return NULL;
}

struct error *runtime_open(const struct runtime_kind *kind, struct runtime_image *image,
			   struct target_memory *memory, struct runtime **result)
{
	uint16_t machine = image->elf->machine;

	if (image->elf->word_size != 8 || (machine != EM_X86_64 && machine != EM_AARCH64))
		return error_create("%s is built for neither x86-64 nor aarch64", image->path);
	TRY(kind->open(image, result));
	**result = (struct runtime){ kind, memory, machine, runtime_image_extent(image),
				     .collector = collector_find(image, &kind->collector) };
	return NULL;
}

void runtime_destroy(struct runtime *runtime)
{
	if (!runtime)
		return;
	error_destroy(runtime->refusal);
	free(runtime->notice);
	table_deinit(&runtime->work);
	runtime->kind->destroy(runtime);
}

bool runtime_owns(struct runtime *runtime, uint64_t pc)
{
	if (runtime->kind->owns)
		return runtime->kind->owns(runtime, pc);
	return address_range_holds(runtime->image, pc);
}
