#include "prof-record/output/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static struct error *follow_link(int *place, int link, int *links_left);

/* Moves the descriptor `*place` on to its entry `name`. */
static struct error *descend(int *place, const char *name, int *links_left)
{
	AUTO_CLOSE int entry = openat(*place, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (entry < 0 || fstat(entry, &status) != 0)
		return error_system(errno, "%s", name);
	if (!S_ISLNK(status.st_mode))
		return dup3(entry, *place, O_CLOEXEC) < 0 ? error_system(errno, "%s", name) : NULL;
	if (status.st_uid != 0 && status.st_uid != geteuid())
		return error_advise(error_create("%s is another user's symbolic link", name),
				    "Name the folder that it leads to, if that is the one.");
	return --*links_left ? follow_link(place, entry, links_left) :
			       error_system(ELOOP, "%s", name);
}

/* The kernel would follow any further link on the way, whoever owns it. */
static struct error *follow_link(int *place, int link, int *links_left)
{
	char path[PATH_MAX] = "";
	char *rest = NULL;

	if (readlinkat(link, "", path, sizeof(path) - 1) < 0)
		return error_system(errno, "cannot read a symbolic link");
	if (path[0] == '/')
		TRY(descend(place, "/", links_left));
	for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		TRY(descend(place, name, links_left));
	return NULL;
}

static struct error *open_or_make(const char *path, int *descriptor)
{
	AUTO_FREE char *names = text_copy(path);
	AUTO_CLOSE int place = open(path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest), *next; name; name = next) {
		next = strtok_r(NULL, "/", &rest);
		if (!next && mkdirat(place, name, 0700) != 0 && errno != EEXIST)
			return error_system(errno, "%s", name);
		TRY(descend(&place, name, &(int){ MAX_LINKS }));
	}
	*descriptor = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *descriptor < 0 ? error_system(errno, "%s", text_basename(path)) : NULL;
}

struct error *folder_open(const char *path, struct folder *folder)
{
	folder->path = path;
	if (!path[0])
		return error_advise(error_create("the folder's name is empty"),
				    "For the current folder, give '.'.");
	return error_wrap(open_or_make(path, &folder->descriptor), "cannot use the folder %s",
			  path);
}

struct error *folder_claim(const struct folder *folder, bool is_exclusive)
{
	if (flock(folder->descriptor, (is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0 ||
	    errno != EWOULDBLOCK)
		return NULL;
	return error_advise(
		error_create("cannot use the folder %s: another recorder has it", folder->path),
		"Give each recorder a folder of its own.");
}

bool folder_remove(const struct folder *folder, const char *name)
{
	return unlinkat(folder->descriptor, name, 0) == 0;
}

int folder_create(const struct folder *folder, const char *name, mode_t mode)
{
	return openat(folder->descriptor, name, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC,
		      mode);
}

/* Whether `name` is the one and only name of an open, ordinary file. */
static bool is_sole_name(const struct folder *folder, const char *name, int descriptor)
{
	struct stat opened;
	struct stat named;

	return fstat(descriptor, &opened) == 0 &&
	       fstatat(folder->descriptor, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISREG(named.st_mode) && named.st_nlink == 1 && named.st_dev == opened.st_dev &&
	       named.st_ino == opened.st_ino;
}

int folder_append(const struct folder *folder, const char *name, mode_t mode)
{
	int descriptor = openat(folder->descriptor, name,
				O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (descriptor >= 0 && is_sole_name(folder, name, descriptor))
		return descriptor;
	if (descriptor < 0 && errno != ENOENT && errno != ELOOP && errno != ENXIO)
		return -1;
	if (descriptor >= 0)
		close(descriptor);
	/* What is in the way is a link or a pipe, so nothing is lost with it. */
	folder_remove(folder, name);
	return folder_create(folder, name, mode);
}

struct error *folder_failure(const struct folder *folder, const char *name)
{
	return error_system(errno, "cannot write %s/%s", folder->path, name);
}
