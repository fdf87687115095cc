#include "symbols/search.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

#include "symbols/debug_info.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* What tells the right file. */
struct proof {
	struct binary_identity identity;
	bool by_checksum;
	uint32_t checksum;
};

struct search {
	const struct search_paths *paths;
	struct debuginfod *servers; /* or NULL */
	struct candidates folders;  /* of debug files */
	struct error *problem;
};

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

/* A supplement in the standard form has no note. It repeats the link to it, without the name. */
static bool has_build_id(struct elf_file *elf, const struct binary_identity *wanted)
{
	struct binary_identity own = { "", elf->build_id, elf->build_id_size, 0, 0 };

	if (!own.build_id_size && (!read_supplement_link(elf, &own) || *own.path))
		return false;
	return own.build_id_size == wanted->build_id_size &&
	       memcmp(own.build_id, wanted->build_id, own.build_id_size) == 0;
}

static struct error *check_proof(struct elf_file *elf, const struct proof *proof)
{
	const struct binary_identity *wanted = &proof->identity;

	if (wanted->build_id_size) {
		if (!has_build_id(elf, wanted))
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
	if (is_absence(error))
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

static bool is_ideal(const struct elf_file *elf)
{
	return elf && has_debug_info(elf);
}

/* Leaves in `best` the first proven file that has DWARF, or else the richest that is proven. */
static void choose(struct search *search, const struct candidates *candidates,
		   const struct proof *proof, struct elf_file **best)
{
	for (size_t i = 0; i < candidates->count && !is_ideal(*best); i++) {
		AUTO(elf_file) elf = try_path(search, candidates->items[i], proof);

		if (richness(elf) > richness(*best)) {
			elf_file_destroy(*best);
			*best = TAKE(elf);
		}
	}
}

static void choose_from_servers(struct search *search, enum artifact artifact,
				const struct proof *proof, struct elf_file **best)
{
	const struct binary_identity *wanted = &proof->identity;
	AUTO_FREE char *path = NULL;

	if (!search->servers || !wanted->build_id_size || is_ideal(*best))
		return;
	search->problem = error_first(search->problem,
				      debuginfod_fetch(search->servers, artifact, wanted->build_id,
						       wanted->build_id_size, &path));
	choose(search, &(struct candidates){ &path, .count = path != NULL }, proof, best);
}

/* A build id proves a file under any name. That the others in a folder differ is no problem. */
static void choose_from_given_folders(const struct search *search, const struct proof *proof,
				      struct elf_file **best)
{
	SCOPED(candidates) candidates = { 0 };
	struct search aside = { 0 };

	if (!proof->identity.build_id_size || is_ideal(*best))
		return;
	propose_all_given_files(&candidates, search->paths);
	choose(&aside, &candidates, proof, best);
	error_destroy(aside.problem);
}

static struct elf_file *choose_debug_file(struct search *search,
					  const struct candidates *candidates,
					  const struct proof *proof)
{
	struct elf_file *best = NULL;

	choose(search, candidates, proof, &best);
	choose_from_given_folders(search, proof, &best);
	choose_from_servers(search, ARTIFACT_DEBUG_FILE, proof, &best);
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
	SCOPED(candidates) recorded = { 0 };
	SCOPED(candidates) copies = { 0 };
	const struct proof proof = { .identity = *identity };
	struct elf_file *best = NULL;

	if (identity->path[0] == '[')
		return NULL;
	propose_recorded(&recorded, search->paths, identity->path);
	propose_by_build_id(search, identity, "", &copies);
	propose_in_given_folders(&copies, search->paths, last_component(identity->path));
	choose(search, &recorded, &proof, &best);
	if (!best)
		choose(search, &copies, &proof, &best);
	if (!best)
		choose_from_servers(search, ARTIFACT_EXECUTABLE, &proof, &best);
	return best;
}

/* The places in which gdb looks for the file that a binary links to, and the folders themselves. */
static void propose_by_name(const struct search *search, const char *binary_path, const char *name,
			    struct candidates *candidates)
{
	AUTO_FREE char *folder = folder_of(binary_path);
	const char *sysroot = search->paths->sysroot;

	if (sysroot) {
		PROPOSE(candidates, "%s/%s%s", sysroot, folder, name);
		PROPOSE(candidates, "%s/%s.debug/%s", sysroot, folder, name);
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
	return choose_debug_file(search, &candidates, &proof);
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

	if (path[0] == '/')
		propose_recorded(&candidates, search->paths, path);
	else
		PROPOSE(&candidates, "%s%s", folder, path);
	if (strncmp(path, SYSTEM_DEBUG_FOLDER "/", sizeof(SYSTEM_DEBUG_FOLDER)) == 0)
		propose_in_given_folders(&candidates, search->paths,
					 path + sizeof(SYSTEM_DEBUG_FOLDER));
	PROPOSE(&candidates, "%s%s", folder, last_component(path));
	propose_by_build_id(search, &proof.identity, ".debug", &candidates);
	struct elf_file *found = choose_debug_file(search, &candidates, &proof);

	if (!found && !search->problem)
		search->problem = error_create("%s needs %s, which is missing", elf->name, path);
	return found;
}

static void list_debug_folders(struct search *search)
{
	const struct text_list *given = &search->paths->debug_folders;

	for (size_t i = 0; i < given->count; i++)
		PROPOSE(&search->folders, "%s", given->items[i]);
	propose_recorded(&search->folders, search->paths, SYSTEM_DEBUG_FOLDER);
}

void binary_files_find(struct binary_files *files, const struct binary_identity *identity,
		       const struct search_paths *paths, struct debuginfod *servers)
{
	struct search search = { .paths = paths, .servers = servers };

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
