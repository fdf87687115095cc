#include "runtimes/runtime.h"

#include <stdlib.h>

static const struct runtime_kind *const kinds[] = { &python_kind, &hotspot_kind, &v8_kind,
						    &ruby_kind,	  &perl_kind,	 &php_kind };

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
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (is_library_of(kinds[i], path))
			return true;
	return false;
}

const struct runtime_kind *runtime_recognize(struct runtime_image *image)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((image->is_main || is_library_of(kinds[i], image->path)) &&
		    runtime_image_search(image, ".dynsym", kinds[i]->symbol).start)
			return kinds[i];
	return NULL;
}

struct error *runtime_open(const struct runtime_kind *kind, struct runtime_image *image,
			   struct target_memory *memory, struct runtime **result)
{
	uint16_t machine = image->elf->machine;

	if (image->elf->word_size != 8 || (machine != EM_X86_64 && machine != EM_AARCH64))
		return error_create("%s is built for neither x86-64 nor aarch64", image->path);

	AUTO(runtime) runtime = memory_allocate(1, kind->size);

	*runtime = (struct runtime){ kind, memory, arch_by_machine(machine),
				     .image = runtime_image_extent(image) };
	TRY(kind->init(runtime, image));
	*result = TAKE(runtime);
	return NULL;
}

void runtime_destroy(struct runtime *runtime)
{
	if (!runtime)
		return;
	if (runtime->kind->deinit)
		runtime->kind->deinit(runtime);
	error_destroy(runtime->refusal);
	free(runtime->notice);
	table_deinit(&runtime->work);
	dictionary_deinit(&runtime->cache);
	table_deinit(&runtime->threads);
	free(runtime);
}

bool runtime_owns(struct runtime *runtime, uint64_t pc)
{
	if (runtime->kind->owns)
		return runtime->kind->owns(runtime, pc);
	return address_range_holds(runtime->image, pc);
}

void runtime_add_units(struct buffer *text, const struct buffer *units, size_t width)
{
	/* The upper six bits of the two halves of a pair. */
	enum { HIGH_SURROGATE = 0xd800 >> 10, LOW_SURROGATE, REPLACEMENT_CHARACTER = 0xfffd };

	for (struct cursor rest = cursor_over(units->bytes, units->size); cursor_left(&rest);) {
		uint32_t point = (uint32_t)cursor_fixed(&rest, width);
		struct cursor after = rest;
		uint32_t next = cursor_u16(&after);

		if (point >> 10 == HIGH_SURROGATE && next >> 10 == LOW_SURROGATE) {
			point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
			rest = after;
		} else if (point >> 10 == HIGH_SURROGATE || point >> 10 == LOW_SURROGATE) {
			point = REPLACEMENT_CHARACTER;
		}
		buffer_add_code_point(text, point);
	}
}
