/* Reads dpkg's lists of files directly: dpkg-query takes longer than the symbolizing did. */
#include "packages.h"

#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define LISTS "/var/lib/dpkg/info/"

void packages_deinit(struct packages *packages)
{
	dictionary_deinit(&packages->by_path);
	arena_deinit(&packages->arena);
}

/* A package may list /lib/x for what is mapped as /usr/lib/x. */
static const char *key_of(const char *path)
{
	return text_has_prefix(path, "/usr/") ? path + strlen("/usr") : path;
}

static union dictionary_value *find_wanted(const struct packages *packages, const char *path)
{
	return dictionary_find(&packages->by_path, key_of(path), strlen(key_of(path)));
}

void packages_want(struct packages *packages, const char *path)
{
	bool is_packaged =
		text_has_prefix(path, "/lib") || text_has_prefix(path, "/bin/") ||
		text_has_prefix(path, "/sbin/") ||
		(text_has_prefix(path, "/usr/") && !text_has_prefix(path, "/usr/local/"));

	if (is_packaged && !find_wanted(packages, path)) {
		dictionary_at_text(&packages->by_path, key_of(path));
		packages->unfound++;
	}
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

static void search_list(struct packages *packages, const char *list)
{
	FILE *file = fopen(list, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	if (!file)
		return;
	for (ssize_t length; (length = getline(&line, &capacity, file)) > 0;) {
		line[length - 1] = '\0';
		if (text_has_prefix(line, "/usr/share/"))
			continue;
		union dictionary_value *wanted = find_wanted(packages, line);

		if (!wanted || wanted->constant)
			continue;
		wanted->constant = name_debug_package(&packages->arena, list);
		packages->unfound--;
	}
	fclose(file);
}

void packages_search(struct packages *packages)
{
	glob_t lists;

	if (!packages->unfound || glob(LISTS "*.list", GLOB_NOSORT, NULL, &lists) != 0)
		return;
	for (size_t i = 0; i < lists.gl_pathc && packages->unfound; i++)
		search_list(packages, lists.gl_pathv[i]);
	globfree(&lists);
}

const char *packages_debug_package(const struct packages *packages, const char *path)
{
	const union dictionary_value *wanted = find_wanted(packages, path);

	return wanted ? wanted->constant : NULL;
}
