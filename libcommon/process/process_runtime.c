#include "process/process_runtime.h"

#include "elf/go_module.h"

static size_t read_memory(struct memory_source *source, const struct iovec *local,
			  const struct iovec *remote, size_t count)
{
	const struct process_runtime *found = CONTAINER_OF(source, struct process_runtime, source);

	return found->host->read_memory(found->host, found->pid, local, remote, count);
}

static int open_path(struct memory_source *source, const char *path)
{
	const struct process_runtime *found = CONTAINER_OF(source, struct process_runtime, source);

	return found->host->open_path ? found->host->open_path(found->host, found->pid, path) : -1;
}

void process_runtime_init(struct process_runtime *found, struct host *host, int32_t pid)
{
	*found = (struct process_runtime){ .host = host,
					   .pid = pid,
					   .source = { read_memory, open_path },
					   .memory.source = &found->source };
}

void process_runtime_deinit(struct process_runtime *found)
{
	runtime_destroy(found->runtime);
	error_destroy(found->refusal);
	go_threads_deinit(&found->go);
	target_memory_deinit(&found->memory);
	process_runtime_init(found, found->host, found->pid);
}

/* A mapping begins at a page, which may be before the segment that it was made for. */
struct runtime_image *region_image(const struct region *region)
{
	struct binary *binary = region->binary;
	struct runtime_image *image = &binary->image;
	uint64_t file_offset = region->start - region->file_origin;

	for (size_t i = 0; i < binary->elf->segment_count; i++) {
		const struct elf_segment *segment = &binary->elf->segments[i];

		if (segment->type != PT_LOAD || !(segment->flags & PF_X) ||
		    segment->offset + segment->file_size <= file_offset)
			continue;
		image->elf = binary->elf;
		image->path = binary->origin->mapping.path;
		image->bias = region->file_origin + segment->offset - segment->address;
		image->is_main = binary->flags & MODULE_MAIN;
		return file_offset <= segment->offset ? image : NULL;
	}
	return NULL;
}

/* An unknown version of Go is no error: its stacks are only cut where they leave a system stack. */
static void try_go(struct process_runtime *found, struct binary *binary)
{
	if (!binary->go_layout.minor) {
		AUTO(error) refusal = go_layout_find(binary->elf, &binary->go_layout);

		if (refusal) {
			binary->go_layout.minor = 0;
			return;
		}
	}
	found->go.layout = binary->go_layout;
	found->go.memory = &found->memory;
}

static void try_binary(struct process_runtime *found, struct binary *binary, const char *language)
{
	struct runtime_image *image = &binary->image;

	if (image->is_main && elf_is_go(binary->elf))
		try_go(found, binary);
	found->kind = binary->runtime_kind ? binary->runtime_kind : runtime_recognize(image);
	binary->runtime_kind = found->kind;
	found->is_shown = found->kind && language &&
			  (!strcmp(language, ANY_LANGUAGE) || !strcmp(language, found->kind->name));

	/* A JVM is opened even for native stacks, since frame pointers skip its compiled frames. */
	if (!found->is_shown && !(found->kind && found->kind->step && !found->kind->capture))
		return;
	found->refusal = runtime_open(found->kind, image, &found->memory, &found->runtime);
}

void process_runtime_search(struct process_runtime *found, const struct address_space *space,
			    int32_t tid, const char *language)
{
	for (size_t i = 0; !found->is_known && i < space->count; i++) {
		const struct region *region = address_space_at(space, i);
		struct binary *binary = region->binary;

		if (!binary || binary->has_no_runtime)
			continue;
		if ((binary->flags & MODULE_MAIN) ||
		    runtime_may_be_library(binary->origin->mapping.path)) {
			binary_open(binary, tid);
			if (binary->elf && !region_image(region))
				continue;
			if (binary->elf && found->host->read_memory)
				try_binary(found, binary, language);
		}
		binary->has_no_runtime = !found->kind && !binary->go_layout.minor;
		found->is_known = found->kind;
	}
	found->is_known = true;
}
