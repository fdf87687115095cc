#include "folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error *list_folder(const char *path, struct arguments *names)
{
	DIR *listing = opendir(path);

	if (!listing)
		return error_system(errno, "cannot use %s as a folder", path);
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			arguments_add(names, "%s", entry->d_name);
	closedir(listing);
	return NULL;
}

static void remove_file(const char *folder, const char *name)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);

	unlink(path);
}

/* Whether one report may have a file of this name, and the next not. */
static bool is_optional(const char *name)
{
	return strcmp(name, BY_PROCESS_FILE) == 0 ||
	       (fnmatch("process-?*.svg", name, 0) == 0 &&
		fnmatch("process-*[!0-9]*.svg", name, 0) != 0);
}

static bool is_reserved(const char *name)
{
	static const char *const names[] = { INDEX_FILE, STREAM_FILE, FOLDED_FILE, CALLGRIND_FILE,
					     PPROF_FILE, FLAME_FILE,  REVERSE_FILE };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return is_optional(name);
}

static bool is_report(const char *path)
{
	AUTO_FREE char *index = text_format("%s/" INDEX_FILE, path);
	AUTO_CLOSE int descriptor = open(index, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char start[sizeof(INDEX_START)] = "";

	return read(descriptor, start, sizeof(start) - 1) > 0 && !strcmp(start, INDEX_START);
}

static struct error *check_existing(const char *path)
{
	SCOPED(arguments) names = { 0 };
	struct stat status;

	TRY(list_folder(path, &names));
	/* Its owner could put something else in the draft's place. */
	if (stat(path, &status) != 0 || status.st_uid != geteuid())
		return error_advise(error_create("%s belongs to another user", path),
				    "Name a new folder with -o; it may be inside that one.");
	if (is_report(path))
		return NULL;
	for (size_t i = 0; i < names.count; i++)
		if (is_reserved(names.items[i]))
			return error_advise(
				error_create("%s/%s would be lost, and is not part of a report",
					     path, names.items[i]),
				"Move it, or name a new folder with -o.");
	return NULL;
}

struct error *folder_open(struct report_folder *folder, const char *path)
{
	/* No path that is passed to another command may look like an option. */
	AUTO_FREE char *draft = text_format("%s%s/.draft-XXXXXX", path[0] == '-' ? "./" : "", path);

	folder->path = path;
	folder->created = mkdir(path, 0700) == 0;
	if (!folder->created && errno != EEXIST)
		return error_system(errno, "cannot make the folder %s", path);
	if (!folder->created)
		TRY(check_existing(path));
	if (!mkdtemp(draft))
		return error_system(errno, "cannot write in %s", path);
	folder->draft = TAKE(draft);
	return NULL;
}

static void remove_draft(const struct report_folder *folder)
{
	SCOPED(arguments) names = { 0 };

	error_destroy(list_folder(folder->draft, &names));
	for (size_t i = 0; i < names.count; i++)
		if (!folder->spared || strcmp(names.items[i], folder->spared) != 0)
			remove_file(folder->draft, names.items[i]);
	rmdir(folder->draft);
}

void folder_deinit(struct report_folder *folder)
{
	if (folder->draft)
		remove_draft(folder);
	if (folder->created)
		rmdir(folder->path);
	free(folder->draft);
	arguments_deinit(&folder->names);
	arguments_deinit(&folder->paths);
}

const char *folder_scratch(struct report_folder *folder, const char *name)
{
	arguments_add(&folder->paths, "%s/%s", folder->draft, name);
	return folder->paths.items[folder->paths.count - 1];
}

const char *folder_add(struct report_folder *folder, const char *name)
{
	arguments_add(&folder->names, "%s", name);
	return folder_scratch(folder, name);
}

static struct error *remove_optional_files(const char *path)
{
	SCOPED(arguments) names = { 0 };

	TRY(list_folder(path, &names));
	for (size_t i = 0; i < names.count; i++)
		if (is_optional(names.items[i]))
			remove_file(path, names.items[i]);
	return NULL;
}

struct error *folder_publish(struct report_folder *folder)
{
	TRY(remove_optional_files(folder->path));
	for (size_t i = 0; i < folder->names.count; i++) {
		const char *from = folder_scratch(folder, folder->names.items[i]);
		AUTO_FREE char *to = text_format("%s/%s", folder->path, folder->names.items[i]);

		if (chmod(from, 0600) != 0 || rename(from, to) != 0)
			return error_system(errno, "cannot write %s", to);
	}
	return NULL;
}
