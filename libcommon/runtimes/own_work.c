#include "runtimes/own_work.h"

#include <fnmatch.h>

const struct runtime_frame gc_marker = { "[gc]", .is_marker = true };
const struct runtime_frame compile_marker = { "[compile]", .is_marker = true };
const struct runtime_frame monitor_marker = { "[monitor]", .is_marker = true };
const struct runtime_frame safepoint_marker = { "[safepoint]", .is_marker = true };

/* Each note has the probe's address, two more addresses, and the names of provider and probe. */
static uint64_t find_probe(struct elf_file *elf, const char *name)
{
	enum { ALIGNMENT = 4 };
	struct cursor notes;
	AUTO(error) unreadable =
		elf_section_load(elf, elf_find_section(elf, ".note.stapsdt"), &notes);

	while (!unreadable && cursor_left(&notes) && !notes.failed) {
		uint64_t owner_size = cursor_u32(&notes);
		uint64_t size = cursor_u32(&notes);

		cursor_bytes(&notes, sizeof(uint32_t) + owner_size + -owner_size % ALIGNMENT);

		struct cursor probe = cursor_slice(&notes, size + -size % ALIGNMENT);
		uint64_t address = cursor_u64(&probe);

		cursor_bytes(&probe, 2 * sizeof(uint64_t));
		cursor_string(&probe);
		if (strcmp(cursor_string(&probe), name) == 0)
			return address;
	}
	return 0;
}

/* A compiler moves a probe out of its function, as a nop and then a jump back. */
static uint64_t follow_jump_back(const struct runtime_image *image, uint64_t probe)
{
	enum { X86_JUMP = 0xe9, X86_NOP_AND_JUMP_SIZE = 6, AARCH64_BRANCH = 0x05 };
	uint8_t code[8] = { 0 };
	struct cursor bytes = cursor_over(code, sizeof(code));

	runtime_image_read(image, image->bias + probe, code, sizeof(code));
	if (image->elf->machine == EM_X86_64) {
		cursor_u8(&bytes);
		return cursor_u8(&bytes) == X86_JUMP ?
			       probe + X86_NOP_AND_JUMP_SIZE +
				       (uint64_t)(int32_t)cursor_u32(&bytes) :
			       probe;
	}
	uint32_t next = (uint32_t)(cursor_u64(&bytes) >> 32);

	/* Its low 26 bits count instructions. */
	return next >> 26 == AARCH64_BRANCH ? probe + 4 + (uint64_t)((int32_t)(next << 6) >> 4) :
					      probe;
}

uint64_t own_work_find_probe(const struct runtime_image *image, const char *name)
{
	uint64_t probe = find_probe(image->elf, name);

	return probe ? follow_jump_back(image, probe) : 0;
}

static bool holds_gc_probe(const struct runtime *runtime, const struct walked_frame *frame)
{
	return runtime->gc_probe &&
	       frame->site->function_start ==
		       site_table_find(frame->place.table, runtime->gc_probe, false)
			       ->function_start;
}

const struct runtime_frame *own_work_find(struct runtime *runtime, const struct walked_frame *frame,
					  char *(*name_function)(const struct walked_frame *frame))
{
	static const struct work_pattern probed = { .marker = &gc_marker };
	const struct work_pattern *pattern = runtime->kind->work;
	uint64_t function = frame->site ? frame->site->function_start : 0;

	if (!pattern || !name_function || !function ||
	    !address_range_holds(runtime->image, frame->pc))
		return NULL;

	const struct work_pattern *known = table_get(&runtime->work, function);

	if (known)
		return known->marker;

	AUTO_FREE char *name = name_function(frame) ?: text_copy("");

	/* A compiler calls the parts and copies of a function NAME.cold, NAME.isra.0 and so on. */
	name[strcspn(name, ".")] = 0;
	while (pattern->marker && fnmatch(pattern->function, name, 0) != 0)
		pattern++;
	if (holds_gc_probe(runtime, frame))
		pattern = &probed;
	table_put(&runtime->work, function, pattern);
	return pattern->marker;
}
