#include "process/process_runtime.h"

#include <string.h>

void process_runtime_deinit(struct process_runtime *found)
{
	runtime_destroy(found->runtime);
	error_destroy(found->refusal);
	target_memory_deinit(&found->memory);
	*found = (struct process_runtime){ .host = found->host, .pid = found->pid };
}

static size_t read_memory(struct memory_source *source, const struct iovec *local,
			  const struct iovec *remote, size_t count)
{
	const struct process_runtime *found = CONTAINER_OF(source, struct process_runtime, source);

	return found->host->read_memory(found->host, found->pid, local, remote, count);
}

/* A mapping begins at a page, which may be before the segment that it was made for. */
static uint64_t find_bias(const struct elf_file *elf, const struct observed_mapping *mapping)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    segment->offset + segment->file_size > mapping->file_offset)
			return mapping->start - mapping->file_offset + segment->offset -
			       segment->address;
	}
	return 0;
}

void process_runtime_try(struct process_runtime *found, struct elf_file *elf,
			 const struct observed_mapping *mapping, bool is_main, const char *language)
{
	if (found->kind || !elf || !found->host->read_memory)
		return;

	SCOPED(runtime_image) image = { .elf = elf,
					.path = mapping->path,
					.bias = find_bias(elf, mapping),
					.is_main = is_main };

	found->kind = runtime_recognize(&image);
	found->is_shown = found->kind && language &&
			  (!strcmp(language, ANY_LANGUAGE) || !strcmp(language, found->kind->name));

	/* Frame pointers would skip the frames of a JVM's compiled code, without a trace. */
	if (!found->is_shown && !(found->kind && found->kind->step))
		return;
	found->source.read = read_memory;
	found->memory.source = &found->source;
	found->refusal = runtime_open(found->kind, &image, &found->memory, &found->runtime);
}

void process_runtime_search(struct process_runtime *found, const struct address_space *space,
			    int32_t tid, const char *language)
{
	for (size_t i = 0; !found->is_known && i < space->count; i++) {
		const struct region *region = &space->items[i];
		struct binary *binary = region->binary;

		if (!binary || binary->has_no_runtime)
			continue;
		struct observed_mapping mapping = { .start = region->start,
						    .file_offset =
							    region->start - region->file_origin,
						    .path = binary->origin->mapping.path };
		bool is_main = binary->flags & MODULE_MAIN;

		if (is_main || runtime_may_be_library(mapping.path)) {
			binary_open(binary, tid);
			process_runtime_try(found, binary->elf, &mapping, is_main, language);
		}
		binary->has_no_runtime = !found->kind;
		found->is_known = found->kind;
	}
	found->is_known = true;
}
