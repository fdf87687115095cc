#include "elf/debug_file.h"

#include "elf/mini_debug_info.h"

static void try_name(struct file_search *search, const char *name)
{
	const struct search_paths *paths = search->paths;
	AUTO_FREE char *folder = folder_of(search->wanted.path);
	SCOPED(candidates) candidates = { 0 };

	if (strcmp(name, text_basename(search->wanted.path)) != 0)
		candidates_add_recorded(&candidates, paths, "%s%s", folder, name);
	candidates_add_recorded(&candidates, paths, "%s.debug/%s", folder, name);
	for (size_t i = 0; i < paths->debug_folders.count; i++) {
		candidates_add(&candidates, "%s/%s%s", paths->debug_folders.items[i], folder, name);
		candidates_add(&candidates, "%s/%s", paths->debug_folders.items[i], name);
	}
	candidates_add_recorded(&candidates, paths, SYSTEM_DEBUG_FOLDER "/%s%s", folder, name);
	candidates_add_recorded(&candidates, paths, SYSTEM_DEBUG_FOLDER "/%s", name);
	file_search_try(search, &candidates);
}

void debug_file_search(struct file_search *search, struct elf_file *binary)
{
	const char *link = binary ? elf_debuglink(binary, &search->checksum) : NULL;
	AUTO_FREE char *usual = text_format("%s.debug", text_basename(search->wanted.path));

	search->by_checksum = true;
	if (binary) {
		search->wanted.build_id = binary->build_id;
		search->wanted.build_id_size = binary->build_id_size;
	}
	file_search_try_build_id(search, ".debug");
	if (link || search->wanted.build_id_size)
		try_name(search, link ? link : usual);
	file_search_try_given_files(search);
}

struct elf_file *debug_file_open(struct elf_file *binary)
{
	const struct search_paths paths = { .sysroot = binary->root };
	SCOPED(file_search) search = { .paths = &paths, .wanted.path = binary->name };

	debug_file_search(&search, binary);
	if (!search.best)
		error_destroy(mini_debug_info_open(binary, &search.best));
	return TAKE(search.best);
}
