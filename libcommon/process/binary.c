#include "process/binary.h"

#include "base/clock.h"
#include "base/hash.h"
#include "elf/demangle.h"
#include "observation/mapping.h"

static void save_for_symbolizer(struct binary *binary)
{
	if (binary->needs_symbolizer && binary->host->save_file)
		binary->host->save_file(binary->elf);
	binary->needs_symbolizer = false;
}

static void binary_destroy(struct binary *binary)
{
	save_for_symbolizer(binary);
	runtime_image_deinit(&binary->image);
	symbol_table_destroy(binary->symbols);
	site_table_destroy(binary->sites);
	elf_file_destroy(binary->elf);
	error_destroy(binary->failure);
	free(binary->origin);
	free(binary);
}

static bool is_vdso(const struct binary *binary)
{
	return strcmp(binary->origin->mapping.path, VDSO_PATH) == 0;
}

static void check_reach(struct binary *binary)
{
	if ((binary->flags & MODULE_UNREACHABLE) || is_vdso(binary) ||
	    (binary->elf && binary->host->is_reachable(binary->host, binary->elf)))
		return;
	binary->flags |= MODULE_UNREACHABLE;
	save_for_symbolizer(binary);
}

/* An overwritten file keeps its inode, so only its time tells, unless that lies in the future. */
static bool was_written_since_mapped(const struct binary *binary)
{
	const struct observation *origin = binary->origin;

	return !origin->mapping.build_id_size && binary->host->epoch_offset &&
	       binary->elf->time > time_add(origin->time, binary->host->epoch_offset) &&
	       binary->elf->time <= clock_read(CLOCK_REALTIME);
}

void binary_open(struct binary *binary, int32_t tid)
{
	if (binary->elf || binary->failure)
		return;
	binary->failure = binary->host->open_mapped_file(binary->host, tid,
							 &binary->origin->mapping, &binary->elf);
	if (binary->elf && was_written_since_mapped(binary)) {
		binary->failure =
			error_advise(error_create("%s has been overwritten", binary->elf->name),
				     "keep it in place while recording");
		elf_file_destroy(TAKE(binary->elf));
	}
	if (binary->elf)
		binary->sites = site_table_create(binary->elf);
}

void binary_locate(const struct binary *binary, uint64_t file_offset, struct code_place *place)
{
	if (binary->elf && elf_offset_to_address(binary->elf, file_offset, &place->address)) {
		place->table = binary->sites;
		place->has_address = true;
	}
}

static void describe_file(const struct elf_file *elf, struct module *module,
			  struct module_segment segments[MAX_MODULE_SEGMENTS])
{
	module->build_id = elf->build_id;
	module->build_id_size = elf->build_id_size;
	module->file_size = elf->size;
	module->file_time = elf->time;
	module->segments = segments;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct elf_segment *segment = &elf->segments[i];

		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    module->segment_count < MAX_MODULE_SEGMENTS)
			segments[module->segment_count++] =
				(struct module_segment){ segment->address, segment->file_size,
							 segment->offset };
	}
}

static const struct module *make_module(const struct binary *binary, struct catalog *catalog)
{
	const struct observed_mapping *mapping = &binary->origin->mapping;
	AUTO_FREE char *path = mapping_plain_path(mapping);
	struct module_segment segments[MAX_MODULE_SEGMENTS];
	struct module module = {
		.path = path,
		.build_id = mapping->build_id,
		.build_id_size = mapping->build_id_size,
		.flags = binary->flags,
	};

	if (binary->elf)
		describe_file(binary->elf, &module, segments);
	return catalog_module(catalog, &module);
}

static bool find_name(struct binary *binary, uint64_t address, struct elf_symbol *symbol)
{
	AUTO(error) damage = NULL;

	if (!binary->symbols)
		binary->symbols = symbol_table_create(binary->elf, NULL, &damage);
	return symbol_table_find(binary->symbols, address, symbol);
}

char *binary_function_name(const struct walked_frame *walked)
{
	struct elf_symbol found;

	if (!walked->place.has_address ||
	    !find_name(walked->place.owner, walked->place.address - walked->in_call, &found))
		return NULL;
	return demangle(found.name) ?: text_copy(found.name);
}

static const struct frame *make_frame(struct binary *binary, const struct walked_frame *walked,
				      struct catalog *catalog)
{
	struct frame frame = { .module = binary->module, .kind = FRAME_NATIVE };
	struct elf_symbol found;

	if (!walked->place.has_address)
		return catalog_frame(catalog, &frame);
	frame.address = walked->place.address;
	frame.function_start = walked->site ? walked->site->function_start : 0;
	frame.flags = FRAME_HAS_ADDRESS | (walked->in_call ? FRAME_RETURN_ADDRESS : 0) |
		      (frame.function_start ? FRAME_HAS_START : 0);
	/* Names are taken now only from the files that a symbolizer will not find. */
	if (!is_vdso(binary) && !(binary->flags & MODULE_UNREACHABLE)) {
		binary->needs_symbolizer = true;
		return catalog_frame(catalog, &frame);
	}

	/* A symbol without a size ends, at the latest, where another function is known to begin. */
	if (!find_name(binary, frame_symbol_address(&frame), &found) ||
	    (!found.sized && frame.function_start > found.start))
		return catalog_frame(catalog, &frame);

	AUTO_FREE char *demangled = demangle(found.name);
	struct symbol symbol = { .function = demangled ? demangled : found.name,
				 .linkage_name = demangled ? found.name : NULL };

	frame.symbols = &symbol;
	frame.symbol_count = 1;
	return catalog_frame(catalog, &frame);
}

const struct frame *binary_frame(const struct walked_frame *walked, struct catalog *catalog)
{
	struct binary *binary = walked->place.owner;

	if (walked->site && walked->site->note)
		return walked->site->note;
	if (!binary->module) {
		check_reach(binary);
		binary->module = make_module(binary, catalog);
	}

	const struct frame *frame = make_frame(binary, walked, catalog);
	if (walked->site)
		walked->site->note = frame;
	return frame;
}

static void binary_forget(struct binary *binary)
{
	if (binary->sites)
		site_table_clear(binary->sites);
	binary->module = NULL;
}

void binary_set_deinit(struct binary_set *set)
{
	for (size_t i = 0; i < set->all.count; i++)
		binary_destroy(set->all.items[i]);
	free(set->all.items);
	table_deinit(&set->current);
}

static uint64_t identity(const struct observed_mapping *mapping, unsigned flags)
{
	/* A 32-bit process has another vdso under the same name. */
	const uint64_t numbers[] = { flags & MODULE_MAIN, mapping->device, mapping->inode,
				     !mapping->inode && mapping->start <= UINT32_MAX };
	uint64_t hash = hash_keyed(0, mapping->path, strlen(mapping->path));

	hash = hash_keyed(hash, mapping->build_id, mapping->build_id_size);
	return hash_keyed(hash, numbers, sizeof(numbers));
}

/* A file that was not found may be within reach of the process that maps it next. */
static bool is_stale(const struct binary *binary)
{
	return binary->failure || (binary->elf && mapped_file_has_changed(binary->elf));
}

struct binary *binary_set_find(struct binary_set *set, const struct observation *mapping,
			       unsigned flags)
{
	uint64_t key = identity(&mapping->mapping, flags);
	struct binary *binary = table_get(&set->current, key);

	if (!binary || is_stale(binary)) {
		binary = *PUSH(&set->all) = memory_allocate(1, sizeof(*binary));
		*binary = (struct binary){ .host = set->host,
					   .origin = observation_of_mapping(
						   mapping->time, mapping->pid, mapping->tid,
						   &mapping->mapping),
					   .flags = flags };
		table_put(&set->current, key, binary);
	}
	/* By its first sample the file may be gone, and the process too. */
	if (set->host->has_spare_descriptors && set->host->has_spare_descriptors(set->host))
		binary_open(binary, mapping->tid);
	binary->was_idle = false;
	return binary;
}

size_t binary_set_prune(struct binary_set *set)
{
	size_t kept = 0;
	size_t cache_size = 0;

	for (size_t i = 0; i < set->all.count; i++) {
		struct binary *binary = set->all.items[i];

		if (!binary->users && binary->was_idle) {
			uint64_t key = identity(&binary->origin->mapping, binary->flags);

			if (table_get(&set->current, key) == binary)
				table_remove(&set->current, key);
			binary_destroy(binary);
			continue;
		}
		set->all.items[kept++] = binary;
		binary->was_idle = !binary->users;

		/* If the file has been deleted or replaced, its frames have names from now on. */
		if (binary->module) {
			check_reach(binary);
			if (binary->module->flags != binary->flags)
				binary_forget(binary);
		}
		cache_size += binary->sites ? site_table_size(binary->sites) : 0;
	}
	set->all.count = kept;
	return cache_size;
}

void binary_set_forget(struct binary_set *set)
{
	for (size_t i = 0; i < set->all.count; i++)
		binary_forget(set->all.items[i]);
}
