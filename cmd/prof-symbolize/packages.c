/* Reads dpkg's lists of files directly: dpkg-query takes longer than the symbolizing did. */
#include "packages.h"

#include <glob.h>
#include <stdio.h>

#include "base/dictionary.h"
#include "base/memory.h"

#define LISTS "/var/lib/dpkg/info/"

/* A package may list /lib/x for what is mapped as /usr/lib/x. */
static const char *key_of(const char *path)
{
	return text_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
}

static bool may_be_packaged(const char *path)
{
	return text_has_prefix(path, "/lib") || text_has_prefix(path, "/bin/") ||
	       text_has_prefix(path, "/sbin/") ||
	       (text_has_prefix(path, "/usr/") && !text_has_prefix(path, "/usr/local/"));
}

static union dictionary_value *find_wanted(const struct dictionary *wanted, const char *path)
{
	return dictionary_find(wanted, key_of(path), strlen(key_of(path)));
}

/* The C library and Python keep to the convention from before -dbgsym. */
static const char *name_debug_package(struct arena *arena, const char *list)
{
	const char *file = list + strlen(LISTS);
	AUTO_FREE char *name = text_format("%.*s", (int)(strlen(file) - strlen(".list")), file);
	const char *python = text_has_prefix(name, "lib") ? name + strlen("lib") : name;

	name[strcspn(name, ":")] = '\0'; /* the architecture */
	if (strcmp(name, "libc6") == 0)
		return "libc6-dbg";
	if (text_has_prefix(python, "python3."))
		return arena_format(arena, "%.*s-dbg", (int)strcspn(python, "-"), python);
	return arena_format(arena, "%s-dbgsym", name);
}

/* Returns how many more of the paths in `wanted` have been given a package. */
static size_t search_list(const char *list, const struct dictionary *wanted, struct arena *arena)
{
	FILE *file = fopen(list, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	size_t found = 0;

	if (!file)
		return 0;
	for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
		line[length - 1] = '\0';
		if (text_has_prefix(line, "/usr/share/"))
			continue;
		union dictionary_value *package = find_wanted(wanted, line);

		if (package && !package->constant) {
			package->constant = name_debug_package(arena, list);
			found++;
		}
	}
	fclose(file);
	return found;
}

void packages_find(const char *const *paths, size_t count, struct arena *arena,
		   const char **packages)
{
	SCOPED(dictionary) wanted = { 0 };
	glob_t lists;

	for (size_t i = 0; i < count; i++)
		if (may_be_packaged(paths[i]))
			dictionary_at_text(&wanted, key_of(paths[i]));
	if (!wanted.entries.count || glob(LISTS "*.list", GLOB_NOSORT, NULL, &lists) != 0)
		return;
	for (size_t i = 0, found = 0; i < lists.gl_pathc && found < wanted.entries.count; i++)
		found += search_list(lists.gl_pathv[i], &wanted, arena);
	globfree(&lists);
	for (size_t i = 0; i < count; i++)
		if (may_be_packaged(paths[i]))
			packages[i] = find_wanted(&wanted, paths[i])->constant;
}
