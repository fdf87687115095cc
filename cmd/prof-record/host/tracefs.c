#include "prof-record/host/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"

/* The calls of Linux 5.2, which have the same numbers on every processor. */
enum { FSOPEN = 430, FSCONFIG = 431, FSMOUNT = 432, CLOSE_ON_EXEC = 1, COMMAND_CREATE = 6 };

/* A descriptor of the folder `events`, or -1 with errno set. */
static int open_events(void)
{
	int events = open("/sys/kernel/tracing/events", O_PATH | O_CLOEXEC);

	if (events >= 0 || errno != ENOENT)
		return events;

	AUTO_CLOSE int context = (int)syscall(FSOPEN, "tracefs", CLOSE_ON_EXEC);

	if (context < 0 || syscall(FSCONFIG, context, COMMAND_CREATE, NULL, NULL, 0) != 0)
		return -1;
	AUTO_CLOSE int mount = (int)syscall(FSMOUNT, context, CLOSE_ON_EXEC, 0);

	return mount < 0 ? -1 : openat(mount, "events", O_PATH | O_CLOEXEC);
}

static struct error *read_format(const char *name, struct buffer *format)
{
	AUTO_CLOSE int events = open_events();
	int group_size = (int)strcspn(name, ":");

	if (events < 0)
		return error_advise(error_system(errno, "cannot read tracefs"),
				    "Record as root, or mount it at /sys/kernel/tracing and let "
				    "this user read it.");
	errno = 0;
	if (strchr(name, '/') ||
	    !procfs_read(live_host(), format, "/proc/self/fd/%d/%.*s/%s/format", events, group_size,
			 name, name + group_size + 1))
		return errno == EACCES ? error_system(errno, "cannot read tracefs") :
					 error_create("the kernel has no such tracepoint");
	return NULL;
}

struct error *tracefs_find(struct tape *tape, const char *name, const char *field, uint64_t *id,
			   size_t *offset)
{
	SCOPED(buffer) format = { 0 };

	if (!tape_is_playing(tape))
		TRY(read_format(name, &format));
	tape_exchange(tape, 0, &format, "format of %s", name);

	/* It has lines such as "ID: 378" and "\tfield:pid_t pid;\toffset:24;\tsize:4;". */
	AUTO_FREE char *before_offset = text_format(" %s;\toffset:", field ? field : "common_type");
	const char *id_line = strstr(buffer_text(&format), "\nID:");
	const char *field_line = strstr(buffer_text(&format), before_offset);

	if (!id_line || !field_line)
		return error_create("the format of %s is not the one expected", name);
	*id = strtoull(id_line + strlen("\nID:"), NULL, 10);
	if (field)
		*offset = strtoull(field_line + strlen(before_offset), NULL, 10);
	return NULL;
}
