#include "prof-dump/core/core.h"

#include <inttypes.h>

#define CUT_REMEDY "It may have met the limit of ulimit -c, or a full disk."

void core_deinit(struct core *core)
{
	for (size_t i = 0; i < core->modules.count; i++) {
		elf_file_destroy(core->modules.items[i]->elf);
		error_destroy(core->modules.items[i]->failure);
	}
	free(core->modules.items);
	free(core->regions.items);
	free(core->threads.items);
	table_deinit(&core->by_tid);
	arena_deinit(&core->arena);
	error_destroy(core->flaw);
	elf_file_destroy(core->elf);
}

void core_add_flaw(struct core *core, struct error *flaw)
{
	core->flaw = error_first(core->flaw, flaw);
}

static struct error *check_kind(const struct elf_file *elf)
{
	if (elf->type != ET_CORE)
		return error_advise(
			error_create("%s is a program or a library, not a core file", elf->name),
			"Give the core file alone; it names its program.");
	if (elf->word_size != sizeof(uint64_t) || !arch_by_machine(elf->machine))
		return error_create("%s is not the core file of an x86-64 or aarch64 program",
				    elf->name);
	return NULL;
}

static struct error *check_length(const struct elf_file *elf)
{
	uint64_t length = 0;

	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->file_size > UINT64_MAX - segment->offset)
			return error_create("%s: the program headers are damaged", elf->name);
		if (segment->file_size)
			length = MAX(length, segment->offset + segment->file_size);
	}
	if (length <= elf->size)
		return NULL;
	return error_advise(error_create("%s is cut short: it has %" PRIu64 " of %" PRIu64 " bytes",
					 elf->name, elf->size, length),
			    CUT_REMEDY);
}

static void add_segments(struct core *core)
{
	for (size_t i = 0; i < core->elf->segment_count; i++) {
		const struct elf_segment *segment = &core->elf->segments[i];

		if (segment->type == PT_LOAD && segment->memory_size)
			*PUSH(&core->regions) = (struct core_region){
				.start = segment->address,
				.end = segment->address + segment->memory_size,
				.flags = segment->flags,
				.has_flags = true,
				.offset = segment->offset,
				.dumped = MIN(segment->file_size, segment->memory_size),
			};
	}
}

static int compare_starts(const void *first, const void *second)
{
	const struct core_region *left = first;
	const struct core_region *right = second;

	return COMPARE(left->start, right->start) ?: right->has_flags - left->has_flags;
}

/* A mapping of a file may have come twice: as a segment, and then from the note that names it. */
static void merge_regions(struct core *core)
{
	struct core_region *regions = core->regions.items;
	size_t kept = 0;

	SORT_LIST(&core->regions, compare_starts);
	for (size_t i = 0; regions && i < core->regions.count; i++) {
		struct core_region next = regions[i];
		struct core_region *last = kept ? &regions[kept - 1] : NULL;

		if (last && last->start == next.start && last->end <= next.end && !last->module) {
			last->end = next.end;
			last->module = next.module;
			last->module_offset = next.module_offset;
		} else if (next.start < next.end && (!last || last->end <= next.start)) {
			regions[kept++] = next;
		} else {
			core_add_flaw(core, error_create("%s is damaged: its mappings overlap at "
							 "0x%" PRIx64,
							 core->elf->name, next.start));
		}
	}
	core->regions.count = kept;
}

struct error *core_adopt(struct core *core, struct elf_file *elf)
{
	core->elf = elf;
	TRY(check_kind(elf));
	core->flaw = check_length(elf);
	core_host_init(core);
	add_segments(core);
	core_read_notes(core);
	merge_regions(core);
	if (core->threads.count)
		return NULL;
	return core->flaw ? error_wrap(TAKE(core->flaw), "found no thread") :
			    error_create("%s has no threads", elf->name);
}

static int compare_with_region(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key;
	const struct core_region *region = element;

	return (address >= region->end) - (address < region->start);
}

struct core_region *core_find_region(const struct core *core, uint64_t address)
{
	if (!core->regions.count)
		return NULL;
	return bsearch(&address, core->regions.items, core->regions.count,
		       sizeof(struct core_region), compare_with_region);
}

/* Past the end of a file, its last page holds zeros. */
static bool read_module(struct core *core, const struct core_region *region, uint64_t offset,
			uint8_t *bytes, size_t size)
{
	const struct elf_file *elf = region->module ? core_open_module(core, region->module) : NULL;

	offset += region->module_offset;
	if (!elf || offset >= elf->size)
		return false;
	memset(bytes, 0, size);
	AUTO(error) error = elf_read(elf, offset, MIN(size, elf->size - offset), bytes);

	return !error;
}

/* Reads from one place, and returns how many bytes that has given. */
static size_t read_piece(struct core *core, uint64_t address, uint8_t *bytes, size_t size)
{
	const struct core_region *region = core_find_region(core, address);

	if (!region)
		return 0;

	uint64_t offset = address - region->start;

	if (offset >= region->dumped) {
		size = MIN(size, region->end - address);
		return read_module(core, region, offset, bytes, size) ? size : 0;
	}
	size = MIN(size, region->dumped - offset);
	AUTO(error) error = elf_read(core->elf, region->offset + offset, size, bytes);

	return error ? 0 : size;
}

bool core_read(struct core *core, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0, piece; done < size; done += piece)
		if (!(piece = read_piece(core, address + done, (uint8_t *)bytes + done,
					 size - done)))
			return false;
	return true;
}
