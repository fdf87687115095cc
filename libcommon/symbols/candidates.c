#include "symbols/candidates.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

void candidates_deinit(struct candidates *candidates)
{
	while (candidates->count)
		free(candidates->items[--candidates->count]);
	free(candidates->items);
}

void propose_recorded(struct candidates *candidates, const struct search_paths *paths,
		      const char *path)
{
	if (paths->sysroot)
		PROPOSE(candidates, "%s/%s", paths->sysroot, path + (path[0] == '/'));
	PROPOSE(candidates, "%s", path);
}

void propose_in_given_folders(struct candidates *candidates, const struct search_paths *paths,
			      const char *name)
{
	for (size_t i = 0; i < paths->debug_folders.count; i++)
		PROPOSE(candidates, "%s/%s", paths->debug_folders.items[i], name);
}

void propose_all_given_files(struct candidates *candidates, const struct search_paths *paths)
{
	for (size_t i = 0; i < paths->debug_folders.count; i++) {
		const char *folder = paths->debug_folders.items[i];
		AUTO_FREE struct dirent **entries = NULL;
		int count = scandir(folder, &entries, NULL, alphasort);

		for (int j = 0; j < count; j++) {
			PROPOSE(candidates, "%s/%s", folder, entries[j]->d_name);
			free(entries[j]);
		}
	}
}

bool is_absence(const struct error *error)
{
	return error->code == ENOENT || error->code == ENOTDIR;
}

const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *folder_of(const char *path)
{
	return text_format("%.*s", (int)(last_component(path) - path), path);
}
