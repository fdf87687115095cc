#include "elf/candidates.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"

enum { MAX_SYMBOLIC_LINKS = 40 }; /* as in the kernel */

void candidates_deinit(struct candidates *candidates)
{
	while (candidates->count)
		free(candidates->items[--candidates->count]);
	free(candidates->items);
}

void candidates_add(struct candidates *candidates, const char *format, ...)
{
	*PUSH(candidates) = FORMATTED(format);
}

static void drop_last_component(struct buffer *path, size_t root_size)
{
	while (path->size > root_size && path->bytes[--path->size] != '/')
		continue;
}

/*
 * Adds what `path` leads to when `root` is taken for /, unless its links go round in a circle.
 * openat2() can do that with RESOLVE_IN_ROOT, but only since Linux 5.6, and not in gVisor.
 */
static void add_in_root(struct candidates *candidates, const char *root, const char *path)
{
	SCOPED(buffer) resolved = { 0 };
	AUTO_FREE char *pending = text_copy(path);
	size_t root_size = strlen(root);
	unsigned links = 0;

	buffer_add_text(&resolved, root);
	for (char *rest = pending; rest;) {
		const char *name = strsep(&rest, "/");
		char target[PATH_MAX];

		if (strcmp(name, "..") == 0)
			drop_last_component(&resolved, root_size);
		if (!*name || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
			continue;
		buffer_printf(&resolved, "/%s", name);
		ssize_t size = readlink(buffer_text(&resolved), target, sizeof(target));

		if (size <= 0)
			continue;
		if (++links > MAX_SYMBOLIC_LINKS)
			return;
		drop_last_component(&resolved, root_size);
		if (target[0] == '/')
			resolved.size = root_size;
		rest = text_format("%.*s/%s", (int)size, target, rest ? rest : "");
		free(pending);
		pending = rest;
	}
	*PUSH(candidates) = buffer_take_text(&resolved);
}

void candidates_add_recorded(struct candidates *candidates, const struct search_paths *paths,
			     const char *format, ...)
{
	char *path = FORMATTED(format);

	if (paths->sysroot)
		add_in_root(candidates, paths->sysroot, path);
	*PUSH(candidates) = path;
}

void candidates_add_beside(struct candidates *candidates, const struct search_paths *paths,
			   const char *path, const char *name)
{
	size_t root_size = paths->sysroot ? strlen(paths->sysroot) : 0;
	AUTO_FREE char *folder = folder_of(path);
	AUTO_FREE char *joined = text_format("%s%s", folder, name);

	if (root_size && strncmp(path, paths->sysroot, root_size) == 0 && path[root_size] == '/')
		add_in_root(candidates, paths->sysroot, joined + root_size);
	else
		*PUSH(candidates) = TAKE(joined);
}

void candidates_add_in_given_folders(struct candidates *candidates,
				     const struct search_paths *paths, const char *name)
{
	for (size_t i = 0; i < paths->debug_folders.count; i++)
		candidates_add(candidates, "%s/%s", paths->debug_folders.items[i], name);
}

void candidates_add_given_files(struct candidates *candidates, const struct search_paths *paths)
{
	for (size_t i = 0; i < paths->debug_folders.count; i++) {
		const char *folder = paths->debug_folders.items[i];
		AUTO_FREE struct dirent **entries = NULL;
		int count = scandir(folder, &entries, NULL, alphasort);

		for (int j = 0; j < count; j++) {
			candidates_add(candidates, "%s/%s", folder, entries[j]->d_name);
			free(entries[j]);
		}
	}
}

bool is_absence(const struct error *error)
{
	return error->code == ENOENT || error->code == ENOTDIR;
}

char *folder_of(const char *path)
{
	return text_format("%.*s", (int)(text_basename(path) - path), path);
}
