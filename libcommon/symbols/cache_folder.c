#include "symbols/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"

struct cached_file {
	char *name;
	time_t last_use;
	uint64_t size;
};

struct cached_files {
	struct cached_file *items;
	size_t count;
	size_t capacity;
};

static bool is_own_folder(const char *path, mode_t forbidden, bool creates)
{
	struct stat status;

	if (creates)
		mkdir(path, S_IRWXU);
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & forbidden);
}

/* Under sudo these may name another user's folders, where root must neither write nor trust. */
char *cache_folder_find(bool creates)
{
	const char *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	AUTO_FREE char *parent = NULL;
	struct stat status;

	if (caches && caches[0] == '/')
		parent = text_copy(caches);
	else if (home && stat(home, &status) == 0 && status.st_uid == geteuid())
		parent = text_format("%s/.cache", home);
	if (!parent || !is_own_folder(parent, 0, creates))
		return NULL;
	AUTO_FREE char *folder = text_format("%s/profpipe", parent);

	return is_own_folder(folder, S_IWGRP | S_IWOTH, creates) ? TAKE(folder) : NULL;
}

bool cache_folder_read(const char *folder, const char *name, struct buffer *content)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
	    status.st_size > MAX_CACHE_FILE_SIZE)
		return false;
	size_t size = (size_t)status.st_size;

	if (read(descriptor, buffer_room(content, size), size) != status.st_size)
		return false;
	content->size += size;
	futimens(descriptor, NULL);
	return true;
}

static int compare_latest_first(const void *left, const void *right)
{
	const struct cached_file *first = left;
	const struct cached_file *second = right;

	return COMPARE(second->last_use, first->last_use);
}

static void list_files(DIR *folder, struct cached_files *files)
{
	struct stat status;

	for (const struct dirent *entry; (entry = readdir(folder));)
		if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode))
			*PUSH(files) =
				(struct cached_file){ text_copy(entry->d_name), status.st_atime,
						      (uint64_t)status.st_size };
	SORT_LIST(files, compare_latest_first);
}

/* The drafts of runs that were killed age and go like any other file. */
void cache_folder_trim(const char *path, uint64_t max_size)
{
	DIR *folder = opendir(path);
	struct cached_files files = { 0 };
	uint64_t kept_size = 0;

	if (!folder)
		return;
	list_files(folder, &files);
	for (size_t i = 0; i < files.count; i++) {
		if (i < MAX_CACHE_FILES && files.items[i].size <= max_size - kept_size)
			kept_size += files.items[i].size;
		else
			unlinkat(dirfd(folder), files.items[i].name, 0);
		free(files.items[i].name);
	}
	free(files.items);
	closedir(folder);
}

static struct error *replace_file(const char *path, const struct buffer *content)
{
	AUTO(output) output = NULL;

	TRY(output_open(path, OUTPUT_PRIVATE, &output));
	TRY(output->sink.write(&output->sink, content->bytes, content->size));
	return output_commit(output);
}

void cache_folder_write(const char *folder, const char *name, const struct buffer *content)
{
	AUTO_FREE char *path = text_format("%s/%s", folder, name);

	if (content->size <= MAX_CACHE_FILE_SIZE)
		error_destroy(replace_file(path, content));
	cache_folder_trim(folder, MAX_CACHE_SIZE);
}
