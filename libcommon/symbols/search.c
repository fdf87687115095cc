#include "symbols/search.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#include "symbols/debug_info.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* Paths to try, in order. */
struct candidates {
	char **items;
	size_t count;
	size_t capacity;
};

/* What tells the right file. */
struct proof {
	struct binary_identity identity;
	bool by_checksum;
	uint32_t checksum;
};

struct search {
	const struct search_paths *paths;
	const char *sysroot;	   /* or "" */
	struct candidates folders; /* of debug files */
	struct error *problem;
};

static void candidates_deinit(struct candidates *candidates)
{
	while (candidates->count)
		free(candidates->items[--candidates->count]);
	free(candidates->items);
}

#define PROPOSE(candidates, ...) (*PUSH(candidates) = text_format(__VA_ARGS__))

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* With its closing slash, or "". */
static char *folder_of(const char *path)
{
	return text_format("%.*s", (int)(last_component(path) - path), path);
}

static struct error *check_checksum(const struct elf_file *elf, uint32_t expected)
{
	enum { CHUNK_SIZE = 256 << 10 };
	AUTO_FREE uint8_t *chunk = memory_allocate(CHUNK_SIZE, 1);
	uLong checksum = 0;

	for (uint64_t offset = 0; offset < elf->size; offset += CHUNK_SIZE) {
		size_t size = elf->size - offset < CHUNK_SIZE ? elf->size - offset : CHUNK_SIZE;

		TRY(elf_read(elf, offset, size, chunk));
		checksum = crc32_z(checksum, chunk, size);
	}
	if (checksum != expected)
		return error_create("%s is from another build: its checksum differs", elf->name);
	return NULL;
}

static struct error *check_proof(const struct elf_file *elf, const struct proof *proof)
{
	const struct binary_identity *wanted = &proof->identity;

	if (wanted->build_id_size) {
		if (elf->build_id_size != wanted->build_id_size ||
		    memcmp(elf->build_id, wanted->build_id, wanted->build_id_size) != 0)
			return error_create("%s is from another build: its build id differs",
					    elf->name);
		return NULL;
	}
	if (proof->by_checksum)
		return check_checksum(elf, proof->checksum);
	if ((wanted->size || wanted->time) &&
	    (elf->size != wanted->size || elf->time != wanted->time))
		return error_create("%s may be from another build: its size or time differs",
				    elf->name);
	return NULL;
}

/* That there is no such file is no problem: most candidates are guesses. */
static struct elf_file *try_path(struct search *search, const char *path, const struct proof *proof)
{
	AUTO(elf_file) elf = NULL;
	struct error *error = elf_file_open(path, &elf);

	if (!error)
		error = elf->section_damage ? TAKE(elf->section_damage) : check_proof(elf, proof);
	if (!error)
		return TAKE(elf);
	if (error->code == ENOENT || error->code == ENOTDIR)
		error_destroy(error);
	else
		search->problem = error_first(search->problem, error);
	return NULL;
}

static int richness(const struct elf_file *elf)
{
	if (!elf)
		return 0;
	if (has_debug_info(elf))
		return 3;
	return elf_find_section(elf, ".symtab") ? 2 : 1;
}

/* The first candidate that is proven and has DWARF, or else the richest that is proven. */
static struct elf_file *choose(struct search *search, const struct candidates *candidates,
			       const struct proof *proof)
{
	struct elf_file *best = NULL;

	for (size_t i = 0; i < candidates->count && !(best && has_debug_info(best)); i++) {
		AUTO(elf_file) elf = try_path(search, candidates->items[i], proof);

		if (richness(elf) > richness(best)) {
			elf_file_destroy(best);
			best = TAKE(elf);
		}
	}
	return best;
}

static void propose_by_build_id(const struct search *search, const struct binary_identity *identity,
				const char *suffix, struct candidates *candidates)
{
	SCOPED(buffer) hex = { 0 };

	if (!identity->build_id_size)
		return;
	buffer_add_hex(&hex, identity->build_id, identity->build_id_size);
	const char *digits = buffer_text(&hex);

	for (size_t i = 0; i < search->folders.count; i++)
		PROPOSE(candidates, "%s/.build-id/%.2s/%s%s", search->folders.items[i], digits,
			digits + 2, suffix);
}

static struct elf_file *find_binary(struct search *search, const struct binary_identity *identity)
{
	SCOPED(candidates) candidates = { 0 };

	if (identity->path[0] == '[')
		return NULL;
	if (*search->sysroot)
		PROPOSE(&candidates, "%s/%s", search->sysroot,
			identity->path + (identity->path[0] == '/'));
	PROPOSE(&candidates, "%s", identity->path);
	propose_by_build_id(search, identity, "", &candidates);
	return choose(search, &candidates, &(struct proof){ .identity = *identity });
}

/* The places in which gdb looks for the file that a binary links to, and the folders themselves. */
static void propose_by_name(const struct search *search, const char *binary_path, const char *name,
			    struct candidates *candidates)
{
	AUTO_FREE char *folder = folder_of(binary_path);

	if (*search->sysroot) {
		PROPOSE(candidates, "%s/%s%s", search->sysroot, folder, name);
		PROPOSE(candidates, "%s/%s.debug/%s", search->sysroot, folder, name);
	}
	if (strcmp(name, last_component(binary_path)) != 0)
		PROPOSE(candidates, "%s%s", folder, name);
	PROPOSE(candidates, "%s.debug/%s", folder, name);
	for (size_t i = 0; i < search->folders.count; i++) {
		PROPOSE(candidates, "%s/%s%s", search->folders.items[i], folder, name);
		PROPOSE(candidates, "%s/%s", search->folders.items[i], name);
	}
}

static struct elf_file *find_debug_file(struct search *search,
					const struct binary_identity *identity,
					struct elf_file *binary)
{
	SCOPED(candidates) candidates = { 0 };
	struct proof proof = { .identity = *identity, .by_checksum = true };
	const char *link = binary ? elf_debuglink(binary, &proof.checksum) : NULL;

	if (binary) {
		proof.identity.build_id = binary->build_id;
		proof.identity.build_id_size = binary->build_id_size;
	}
	propose_by_build_id(search, &proof.identity, ".debug", &candidates);
	if (link) {
		propose_by_name(search, identity->path, link, &candidates);
	} else if (proof.identity.build_id_size) {
		AUTO_FREE char *usual = text_format("%s.debug", last_component(identity->path));

		propose_by_name(search, identity->path, usual, &candidates);
	}
	return choose(search, &candidates, &proof);
}

/* Reads .gnu_debugaltlink, or .debug_sup, which is its form in DWARF 5. */
static bool read_supplement_link(struct elf_file *elf, struct binary_identity *link)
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

static struct elf_file *find_supplement(struct search *search, struct elf_file *elf)
{
	SCOPED(candidates) candidates = { 0 };
	struct proof proof = { 0 };

	if (!elf || !read_supplement_link(elf, &proof.identity))
		return NULL;
	const char *path = proof.identity.path;
	AUTO_FREE char *real_path = realpath(elf->name, NULL);
	AUTO_FREE char *folder = folder_of(real_path ? real_path : elf->name);

	if (path[0] == '/' && *search->sysroot)
		PROPOSE(&candidates, "%s%s", search->sysroot, path);
	PROPOSE(&candidates, "%s%s", path[0] == '/' ? "" : folder, path);
	PROPOSE(&candidates, "%s%s", folder, last_component(path));
	propose_by_build_id(search, &proof.identity, ".debug", &candidates);
	struct elf_file *found = choose(search, &candidates, &proof);

	if (!found && !search->problem)
		search->problem = error_create("%s needs %s, which is missing", elf->name, path);
	return found;
}

static void list_debug_folders(struct search *search)
{
	const struct text_list *given = &search->paths->debug_folders;

	for (size_t i = 0; i < given->count; i++)
		PROPOSE(&search->folders, "%s", given->items[i]);
	if (*search->sysroot)
		PROPOSE(&search->folders, "%s" SYSTEM_DEBUG_FOLDER, search->sysroot);
	PROPOSE(&search->folders, SYSTEM_DEBUG_FOLDER);
}

void binary_files_find(struct binary_files *files, const struct binary_identity *identity,
		       const struct search_paths *paths)
{
	struct search search = { .paths = paths, .sysroot = paths->sysroot ? paths->sysroot : "" };

	list_debug_folders(&search);
	*files = (struct binary_files){ .binary = find_binary(&search, identity) };
	if (files->binary)
		error_destroy(TAKE(search.problem));
	else if (!search.problem && identity->path[0] != '[')
		search.problem = error_system(ENOENT, "cannot open %s", identity->path);
	if (!binary_files_dwarf(files))
		files->debug = find_debug_file(&search, identity, files->binary);
	if (binary_files_dwarf(files))
		error_destroy(TAKE(search.problem));
	files->supplement = find_supplement(&search, binary_files_dwarf(files));
	if (files->supplement)
		error_destroy(TAKE(search.problem));
	files->problem = search.problem;
	candidates_deinit(&search.folders);
}

void binary_files_deinit(struct binary_files *files)
{
	elf_file_destroy(files->binary);
	elf_file_destroy(files->debug);
	elf_file_destroy(files->supplement);
	error_destroy(files->problem);
}

struct elf_file *binary_files_dwarf(const struct binary_files *files)
{
	if (files->binary && has_debug_info(files->binary))
		return files->binary;
	return files->debug && has_debug_info(files->debug) ? files->debug : NULL;
}
