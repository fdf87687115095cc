#include "elf/file_search.h"

#include <zlib.h>

void file_search_deinit(struct file_search *search)
{
	elf_file_destroy(search->best);
	error_destroy(search->problem);
}

bool elf_has_dwarf(const struct elf_file *elf)
{
	return elf_find_section(elf, ".debug_info") != NULL;
}

bool file_search_is_done(const struct file_search *search)
{
	return search->best && elf_has_dwarf(search->best);
}

static struct error *check_checksum(const struct elf_file *elf, uint32_t expected)
{
	enum { CHUNK_SIZE = 256 << 10 };
	AUTO_FREE uint8_t *chunk = memory_allocate(CHUNK_SIZE, 1);
	uLong checksum = 0;

	for (uint64_t offset = 0; offset < elf->size; offset += CHUNK_SIZE) {
		size_t size = MIN(elf->size - offset, CHUNK_SIZE);

		TRY(elf_read(elf, offset, size, chunk));
		checksum = crc32_z(checksum, chunk, size);
	}
	if (checksum != expected)
		return error_create("%s is from another build: its checksum differs", elf->name);
	return NULL;
}

bool elf_supplement_link(struct elf_file *elf, struct binary_identity *link)
{
	struct elf_section *standard = elf_find_section(elf, ".debug_sup");
	struct cursor content;
	AUTO(error) unreadable = elf_section_load(
		elf, standard ? standard : elf_find_section(elf, ".gnu_debugaltlink"), &content);

	cursor_bytes(&content, standard ? 3 : 0); /* a version, and which end of the link this is */
	link->path = cursor_string(&content);
	link->build_id_size = standard ? cursor_uleb(&content) : cursor_left(&content);
	link->build_id = cursor_bytes(&content, link->build_id_size);
	return !content.failed && link->build_id_size;
}

/* A supplement in the standard form has no note. It repeats the link to it, without the name. */
static bool has_build_id(struct elf_file *elf, const struct binary_identity *wanted)
{
	struct binary_identity own = { "", elf->build_id, elf->build_id_size, 0, 0 };

	if (!own.build_id_size && (!elf_supplement_link(elf, &own) || *own.path))
		return false;
	return own.build_id_size == wanted->build_id_size &&
	       memcmp(own.build_id, wanted->build_id, own.build_id_size) == 0;
}

static struct error *check_identity(struct elf_file *elf, const struct file_search *search)
{
	const struct binary_identity *wanted = &search->wanted;

	if (wanted->build_id_size) {
		if (!has_build_id(elf, wanted))
			return error_create("%s is from another build: its build id differs",
					    elf->name);
		return NULL;
	}
	if (search->by_checksum)
		return check_checksum(elf, search->checksum);
	if ((wanted->size || wanted->time) &&
	    (elf->size != wanted->size || elf->time != wanted->time))
		return error_create("%s may be from another build: its size or time differs",
				    elf->name);
	return NULL;
}

static int usefulness(const struct elf_file *elf)
{
	if (!elf)
		return 0;
	if (elf_has_dwarf(elf))
		return 3;
	return elf_find_section(elf, ".symtab") ? 2 : 1;
}

static struct error *try_path(struct file_search *search, const char *path)
{
	AUTO(elf_file) elf = NULL;

	TRY(elf_file_open(path, &elf));
	TRY(TAKE(elf->section_damage));
	TRY(check_identity(elf, search));
	if (usefulness(elf) > usefulness(search->best)) {
		elf_file_destroy(search->best);
		search->best = TAKE(elf);
	}
	return NULL;
}

/* That there is no such file is no problem: most candidates are guesses. */
void file_search_try(struct file_search *search, const struct candidates *candidates)
{
	for (size_t i = 0; i < candidates->count && !file_search_is_done(search); i++) {
		AUTO(error) error = try_path(search, candidates->items[i]);

		if (error && !is_absence(error))
			search->problem = error_first(search->problem, TAKE(error));
	}
}

struct error *file_search_open(const char *sysroot, const char *path, file_check *check,
			       const void *context, struct elf_file **result)
{
	SCOPED(candidates) candidates = { 0 };
	AUTO(error) failure = NULL;
	AUTO(error) mismatch = NULL;

	candidates_add_recorded(&candidates, &(struct search_paths){ .sysroot = sysroot }, "%s",
				path);
	for (size_t i = 0; i < candidates.count; i++) {
		AUTO(elf_file) elf = NULL;

		failure = error_first(failure, elf_file_open(candidates.items[i], &elf));
		if (!elf)
			continue;
		if (sysroot && strcmp(candidates.items[i], path) != 0)
			elf->root = text_copy(sysroot);

		struct error *error = check(elf, context);

		if (!error) {
			*result = TAKE(elf);
			return NULL;
		}
		mismatch = error_first(mismatch, error);
	}
	return mismatch ? TAKE(mismatch) : TAKE(failure);
}

void file_search_try_build_id(struct file_search *search, const char *suffix)
{
	SCOPED(candidates) candidates = { 0 };
	SCOPED(buffer) hex = { 0 };

	if (!search->wanted.build_id_size)
		return;
	buffer_add_hex(&hex, search->wanted.build_id, search->wanted.build_id_size);
	const char *digits = buffer_text(&hex);
	AUTO_FREE char *name = text_format(".build-id/%.2s/%s%s", digits, digits + 2, suffix);

	candidates_add_in_given_folders(&candidates, search->paths, name);
	candidates_add_recorded(&candidates, search->paths, SYSTEM_DEBUG_FOLDER "/%s", name);
	file_search_try(search, &candidates);
}

/* A build id identifies a file under any name. That the others in a folder differ is no problem. */
void file_search_try_given_files(struct file_search *search)
{
	SCOPED(candidates) candidates = { 0 };

	if (!search->wanted.build_id_size || file_search_is_done(search))
		return;
	candidates_add_given_files(&candidates, search->paths);
	for (size_t i = 0; i < candidates.count && !file_search_is_done(search); i++)
		error_destroy(try_path(search, candidates.items[i]));
}

const char *elf_debuglink(struct elf_file *elf, uint32_t *checksum)
{
	struct cursor link;
	AUTO(error) unreadable =
		elf_section_load(elf, elf_find_section(elf, ".gnu_debuglink"), &link);
	const char *name = cursor_string(&link);

	cursor_bytes(&link, -cursor_offset(&link) & 3);
	*checksum = cursor_u32(&link);
	return link.failed || !*name ? NULL : name;
}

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

void file_search_try_debug_file(struct file_search *search, struct elf_file *binary)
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
