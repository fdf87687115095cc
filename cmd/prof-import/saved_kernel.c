/* The recorded kernel: where its modules and BPF programs lay, and its list of symbols. */
#include "saved_host.h"

#define KERNEL_PATH "[kernel.kallsyms]"

enum { MAX_LINE_SIZE = 1024, KSYMBOL_UNREGISTER = 1 };

/* 0 if the list lacks the symbol, or hides its address. */
static uint64_t find_symbol(const char *path, const char *name)
{
	FILE *list = fopen(path, "re");
	AUTO_FREE char *ending = text_format(" %s\n", name);
	uint64_t address = 0;
	char line[MAX_LINE_SIZE];

	while (list && fgets(line, sizeof(line), list)) {
		if (strstr(line, ending)) {
			address = strtoull(line, NULL, 16);
			break;
		}
	}
	if (list)
		fclose(list);
	return address;
}

/* The image's path ends in the name of a symbol, and its offset is the address of that. */
static void try_list(struct saved_host *saved, const struct observed_mapping *image,
		     const char *path, bool is_other_boot)
{
	uint64_t address =
		saved->symbols ? 0 : find_symbol(path, image->path + strlen(KERNEL_PATH));

	if (!address || (address != image->file_offset && !is_other_boot))
		return;
	saved->symbols = text_copy(path);
	saved->is_other_boot = is_other_boot;
	saved->shift = image->file_offset - address;
}

static void find_list(struct saved_host *saved, const struct observed_mapping *image)
{
	if (saved->description->folder) {
		AUTO_FREE char *path =
			text_format("%skcore_dir/kallsyms", saved->description->folder);

		try_list(saved, image, path, false);
	}
	if (description_is_of_this_kernel(saved->description))
		try_list(saved, image, "/proc/kallsyms", false);

	const struct recorded_build_id *id =
		description_find_build_id(saved->description, KERNEL_PATH);

	if (id || image->build_id_size) {
		AUTO_FREE char *path =
			id ? build_id_cache_path(id->bytes, id->size, "kallsyms") :
			     build_id_cache_path(image->build_id, image->build_id_size, "kallsyms");

		try_list(saved, image, path, true);
	}
}

static void add_place(struct saved_host *saved, uint64_t start, uint64_t size,
		      struct kernel_place place)
{
	range_map_add(&saved->extents, start, start + MIN(size, UINT64_MAX - start),
		      saved->places.count);
	*PUSH(&saved->places) = place;
	saved->is_sealed = false;
}

/* "[snd_hda]" for ".../snd-hda.ko.xz", as the kernel and perf call it. NULL if it is no module. */
static const char *name_module(struct saved_host *saved, const char *path)
{
	const char *file = text_basename(path);
	const char *suffix = strstr(file, ".ko");

	if (path[0] == '[')
		return arena_text(&saved->names, path);
	if (!suffix)
		return NULL;
	char *name = arena_format(&saved->names, "[%.*s]", (int)(suffix - file), file);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void saved_kernel_add_mapping(struct saved_host *saved, const struct observed_mapping *mapping)
{
	if (!text_has_prefix(mapping->path, KERNEL_PATH))
		add_place(saved, mapping->start, mapping->size,
			  (struct kernel_place){ .module = name_module(saved, mapping->path) });
	else if (mapping->file_offset && !saved->symbols)
		find_list(saved, mapping);
}

void saved_kernel_add_symbol(struct saved_host *saved, struct cursor body)
{
	uint64_t start = cursor_u64(&body);
	uint32_t size = cursor_u32(&body);

	cursor_u16(&body); /* the kind of code */
	uint16_t flags = cursor_u16(&body);
	const char *name = cursor_string(&body);

	if (*name && !(flags & KSYMBOL_UNREGISTER))
		add_place(saved, start, size,
			  (struct kernel_place){ text_has_prefix(name, "bpf_") ? "[bpf]" : NULL,
						 arena_text(&saved->names, name) });
}

struct kernel_place saved_kernel_locate(struct host *host, uint64_t address)
{
	struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);

	if (!saved->is_sealed)
		range_map_seal(&saved->extents);
	saved->is_sealed = true;

	const struct range *extent = range_map_find(&saved->extents, address);

	return extent ? saved->places.items[extent->value] : (struct kernel_place){ 0 };
}

/* Each boot loads modules at other addresses, by no common shift. */
static bool is_still_true(struct saved_host *saved, uint64_t address, const char *rest_of_line)
{
	const char *listed = strchr(rest_of_line, '\t');

	if (!listed)
		return true;
	const char *recorded = saved_kernel_locate(&saved->host, address).module;

	return !saved->shift && recorded && text_has_prefix(listed + 1, recorded);
}

FILE *saved_kernel_open_symbols(struct host *host)
{
	struct saved_host *saved = CONTAINER_OF(host, struct saved_host, host);
	FILE *list = saved->symbols ? fopen(saved->symbols, "re") : NULL;
	struct buffer *text = &saved->shifted_symbols;
	char line[MAX_LINE_SIZE];

	if (!list || !saved->is_other_boot)
		return list;
	text->size = 0;
	while (fgets(line, sizeof(line), list)) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (!is_still_true(saved, address, rest))
			continue;
		buffer_add_digits(text, address + saved->shift, 16, 2 * sizeof(address));
		buffer_add_text(text, rest);
	}
	fclose(list);
	return fmemopen(text->bytes, text->size, "r");
}
