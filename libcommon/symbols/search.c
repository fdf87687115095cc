#include "symbols/search.h"

#include <errno.h>
#include <stdlib.h>

#include "symbols/saved_binary.h"

static void try_servers(struct file_search *search, struct debuginfod *servers,
			enum artifact artifact)
{
	const struct binary_identity *wanted = &search->wanted;
	AUTO_FREE char *path = NULL;

	if (!servers || !wanted->build_id_size || file_search_is_done(search))
		return;
	search->problem =
		error_first(search->problem, debuginfod_fetch(servers, artifact, wanted->build_id,
							      wanted->build_id_size, &path));
	file_search_try(search, &(struct candidates){ &path, .count = path != NULL });
}

static void find_binary(struct binary_files *files, const struct binary_identity *identity,
			const struct search_paths *paths, struct debuginfod *servers)
{
	SCOPED(file_search) search = { .paths = paths, .wanted = *identity };
	SCOPED(candidates) recorded = { 0 };
	SCOPED(candidates) copies = { 0 };

	candidates_add_recorded(&recorded, paths, "%s", identity->path);
	candidates_add_in_given_folders(&copies, paths, text_basename(identity->path));
	file_search_try(&search, &recorded);
	if (!search.best) {
		file_search_try_build_id(&search, "");
		saved_binary_add_candidate(&copies, identity);
		file_search_try(&search, &copies);
	}
	if (!search.best)
		try_servers(&search, servers, ARTIFACT_EXECUTABLE);
	files->binary = TAKE(search.best);
	if (!files->binary)
		files->problem =
			error_first(TAKE(search.problem),
				    error_system(ENOENT, "cannot open %s", identity->path));
}

static void find_debug_file(struct binary_files *files, const struct binary_identity *identity,
			    const struct search_paths *paths, struct debuginfod *servers)
{
	SCOPED(file_search) search = { .paths = paths, .wanted = *identity };

	file_search_try_debug_file(&search, files->binary);
	try_servers(&search, servers, ARTIFACT_DEBUG_FILE);
	if (file_search_is_done(&search))
		error_destroy(TAKE(files->problem));
	else
		files->problem = error_first(files->problem, TAKE(search.problem));
	files->debug = TAKE(search.best);
}

/* A relative link starts where the file really is, and .build-id often has only a link to that. */
static void add_linked_paths(struct candidates *candidates, const struct search_paths *paths,
			     const struct elf_file *elf, const char *link)
{
	AUTO_FREE char *real_path = realpath(elf->name, NULL);
	const char *origin = real_path ? real_path : elf->name;

	if (link[0] == '/')
		candidates_add_recorded(candidates, paths, "%s", link);
	else
		candidates_add_beside(candidates, paths, origin, link);
	if (strncmp(link, SYSTEM_DEBUG_FOLDER "/", sizeof(SYSTEM_DEBUG_FOLDER)) == 0)
		candidates_add_in_given_folders(candidates, paths,
						link + sizeof(SYSTEM_DEBUG_FOLDER));
	candidates_add_beside(candidates, paths, origin, text_basename(link));
}

static void find_supplement(struct binary_files *files, const struct search_paths *paths,
			    struct debuginfod *servers)
{
	SCOPED(file_search) search = { .paths = paths };
	SCOPED(candidates) candidates = { 0 };
	struct elf_file *elf = binary_files_dwarf(files);

	if (!elf || !elf_supplement_link(elf, &search.wanted))
		return;
	add_linked_paths(&candidates, paths, elf, search.wanted.path);
	file_search_try(&search, &candidates);
	file_search_try_build_id(&search, ".debug");
	file_search_try_given_files(&search);
	try_servers(&search, servers, ARTIFACT_DEBUG_FILE);
	files->supplement = TAKE(search.best);
	if (!files->supplement)
		files->problem = error_first(TAKE(search.problem),
					     error_create("%s needs %s, which is missing",
							  elf->name, search.wanted.path));
}

void binary_files_find(struct binary_files *files, const struct binary_identity *identity,
		       const struct search_paths *paths, struct debuginfod *servers)
{
	*files = (struct binary_files){ 0 };
	if (identity->path[0] != '[')
		find_binary(files, identity, paths, servers);
	if (!binary_files_dwarf(files))
		find_debug_file(files, identity, paths, servers);
	find_supplement(files, paths, servers);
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
	if (files->binary && elf_has_dwarf(files->binary))
		return files->binary;
	return files->debug && elf_has_dwarf(files->debug) ? files->debug : NULL;
}
