#include "host/cgroups.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dictionary.h"
#include "host/live.h"

/* Listing all cgroups again takes at most one part in so many of the time. */
enum { REST_PER_LISTING = 20 };

/* Where the hierarchy is mounted, or NULL. The caller frees it. */
static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *folder = NULL;

	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		bool is_first_version =
			!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "perf_event");

		if (is_first_version || (!folder && !strcmp(mount->mnt_type, "cgroup2"))) {
			free(folder);
			folder = text_copy(mount->mnt_dir);
		}
	}
	if (mounts)
		endmntent(mounts);
	return folder;
}

static int open_cgroup(const char *path)
{
	int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs system;

	if (descriptor < 0 ||
	    (fstatfs(descriptor, &system) == 0 &&
	     (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC)))
		return descriptor;
	close(descriptor);
	errno = ENOENT;
	return -1;
}

struct error *cgroups_open(const char *path, int *descriptor)
{
	AUTO_FREE char *mount = find_mount();
	AUTO_FREE char *inside = mount ? text_format("%s/%s", mount, path) : NULL;

	*descriptor = open_cgroup(path);
	if (*descriptor < 0 && inside)
		*descriptor = open_cgroup(inside);
	if (*descriptor >= 0)
		return NULL;
	return error_advise(error_system(errno, "cannot open the cgroup %s", path),
			    "Give a folder under %s, or a path from /proc/PID/cgroup.",
			    mount ? mount : "/sys/fs/cgroup");
}

typedef void cgroup_visitor(const char *folder, uint64_t id, void *context);

/* A cgroup's id is the inode of its folder. */
static void visit_tree(const char *folder, cgroup_visitor *visit, void *context)
{
	DIR *entries = opendir(folder);
	struct stat status;

	if (!entries)
		return;
	if (fstat(dirfd(entries), &status) == 0)
		visit(folder, status.st_ino, context);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;
		AUTO_FREE char *child = text_format("%s/%s", folder, entry->d_name);

		visit_tree(child, visit, context);
	}
	closedir(entries);
}

static void add_processes(const char *folder, uint64_t id UNUSED, void *list)
{
	SCOPED(buffer) text = { 0 };

	procfs_read(live_host(), &text, "%s/cgroup.procs", folder);
	buffer_add(list, text.bytes, text.size);
}

void cgroups_list_processes(struct tape *tape, int descriptor, struct id_list *pids)
{
	AUTO_FREE char *folder = text_format("/proc/self/fd/%d", descriptor);
	SCOPED(buffer) list = { 0 };

	visit_tree(folder, add_processes, &list);
	tape_exchange(tape, 0, &list, "processes of the cgroup");
	id_list_parse(pids, buffer_text(&list));
}

struct cgroup_paths {
	struct dictionary by_id;
	size_t mount_size;
};

static void add_path(const char *folder, uint64_t id, void *context)
{
	struct cgroup_paths *paths = context;
	const char *path = folder[paths->mount_size] ? folder + paths->mount_size : "/";

	DICTIONARY_AT(&paths->by_id, id)->pointer =
		arena_copy_text(&paths->by_id.arena, path, strlen(path));
}

const char *cgroups_find(uint64_t id)
{
	/* The listing before the last still names a cgroup that has been removed since. */
	static struct cgroup_paths listings[2];
	static int64_t rests_until;
	const union dictionary_value *found = NULL;

	for (size_t i = 0; i < COUNT_OF(listings) && !found; i++)
		found = dictionary_find(&listings[i].by_id, &id, sizeof(id));
	if (found || clock_now() < rests_until)
		return found ? found->constant : NULL;

	int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
	AUTO_FREE char *mount = find_mount();

	dictionary_deinit(&listings[1].by_id);
	listings[1] = listings[0];
	listings[0] = (struct cgroup_paths){ .mount_size = mount ? strlen(mount) : 0 };
	if (mount)
		visit_tree(mount, add_path, &listings[0]);

	/*
	 * A missing id is entered too, since it will not come back. Only a miss delays the next
	 * listing.
	 */
	const char *path = DICTIONARY_AT(&listings[0].by_id, id)->constant;

	if (!path)
		rests_until = clock_now() +
			      REST_PER_LISTING * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
	return path;
}
