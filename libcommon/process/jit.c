#include "process/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/clock.h"

/* The clocks of /proc and of file times are coarse. */
#define CLOCK_SLACK SECOND

struct jit_names {
	struct perf_map_location location;
	char *path;
	int64_t next_update; /* for an earlier time, all is known already */
	uint64_t inode;	     /* of `map` */
	struct perf_map *map;
	const struct module *late_map;
	struct error *refusal;
	struct jit_names *dump; /* the same for the jitdump file; or NULL */
};

bool is_jitdump_path(const char *path)
{
	return fnmatch("/*jit-[0-9]*.dump", path, 0) == 0;
}

struct jit_names *jit_names_create(struct perf_map_location location, const char *path)
{
	struct jit_names *names = memory_allocate(1, sizeof(*names));

	names->location = location;
	names->path =
		path ? text_copy(path) : text_format(PERF_MAP_PREFIX "%d.map", location.inner_pid);
	return names;
}

void jit_names_add_dump(struct jit_names *names, int folder, const char *path)
{
	struct perf_map_location location = names->location;

	location.folder = folder;
	if (location.is_timed) /* a later process's records are later than all samples */
		location.end = 0;
	jit_names_destroy(names->dump);
	names->dump = jit_names_create(location, path);
	jit_names_update(names->dump, 0);
}

void jit_names_destroy(struct jit_names *names)
{
	if (!names)
		return;
	descriptor_close(&names->location.folder);
	perf_map_destroy(names->map);
	error_destroy(names->refusal);
	jit_names_destroy(names->dump);
	free(names->path);
	free(names);
}

/* Anyone can leave a file in /tmp, and it may lead to one that only the recorder may read. */
static struct error *check_file(const struct jit_names *names, const struct stat *status)
{
	if (!S_ISREG(status->st_mode) || status->st_nlink > 1)
		return error_create("it is a link, or no regular file");
	if (status->st_uid != names->location.user && status->st_uid != 0)
		return error_create("it belongs to another user");
	if (status->st_mtim.tv_sec < (names->location.start - CLOCK_SLACK) / SECOND)
		return error_create("it was left by an earlier process");
	if (names->location.end &&
	    status->st_mtim.tv_sec > (names->location.end + CLOCK_SLACK) / SECOND)
		return error_create("it is that of a later process");
	return NULL;
}

/* Opens the file at the path, if that is a new one. If there is none, the old one stays in use. */
static struct error *reopen(struct jit_names *names)
{
	AUTO_CLOSE int handle = openat(names->location.folder, text_basename(names->path),
				       O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fstat(handle, &status) != 0 || (names->map && status.st_ino == names->inode))
		return NULL;
	TRY(check_file(names, &status));

	AUTO_FREE char *path = text_format("/proc/self/fd/%d", handle);
	int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (descriptor < 0)
		return error_system(errno, "cannot open it");
	perf_map_destroy(names->map);
	names->map = perf_map_create(descriptor);
	names->inode = status.st_ino;
	error_destroy(TAKE(names->refusal));
	return NULL;
}

void jit_names_update(struct jit_names *names, int64_t time)
{
	if (names->dump)
		jit_names_update(names->dump, time);

	const struct perf_map_location *location = &names->location;

	if (time < names->next_update)
		return;
	names->next_update = location->is_complete ? INT64_MAX : clock_now();

	struct error *error = location->is_complete && names->map ? NULL : reopen(names);
	int64_t until = location->is_complete && location->is_timed ? time : INT64_MAX;

	if (!error && names->map && !names->refusal)
		error = perf_map_update(names->map, until, &names->next_update);
	names->refusal = error_first(names->refusal, error_wrap(error, "%s", names->path));
}

const struct frame *jit_names_frame(struct jit_names *names, uint64_t address,
				    struct catalog *catalog)
{
	const struct frame *frame =
		names->dump ? jit_names_frame(names->dump, address, catalog) : NULL;

	return frame || !names->map ? frame : perf_map_frame(names->map, address, catalog);
}

const struct frame *jit_names_nameless_frame(struct jit_names *names, int32_t pid, uint64_t address,
					     struct catalog *catalog)
{
	const struct perf_map_location *location = &names->location;

	/* A jitdump file is written through a large buffer, so its last names come at the exit. */
	if ((names->map && !names->dump) || jit_names_refusal(names) ||
	    location->inner_pid != pid || !location->start)
		return jit_frame(NULL, catalog);
	if (!names->late_map)
		names->late_map = catalog_module(
			catalog,
			&(struct module){ .path = (names->dump ? names->dump : names)->path,
					  .file_time = location->start });
	return catalog_frame(catalog,
			     &(struct frame){ .module = names->late_map,
					      .address = address,
					      .symbols = &(struct symbol){ .function = "[jit]" },
					      .symbol_count = 1,
					      .kind = FRAME_JIT,
					      .flags = FRAME_HAS_ADDRESS });
}

bool jit_names_are_written(const struct jit_names *names)
{
	return names->map || names->dump;
}

const struct error *jit_names_refusal(const struct jit_names *names)
{
	return names->dump && !names->refusal ? names->dump->refusal : names->refusal;
}

void jit_names_forget(struct jit_names *names)
{
	names->late_map = NULL;
	if (names->dump)
		jit_names_forget(names->dump);
	if (names->map)
		perf_map_forget(names->map);
}
