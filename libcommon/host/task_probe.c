#include "host/task_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/limits.h"

static int open_schedule(const struct task_probe *probe)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/schedstat", probe->pid, probe->tid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void task_probe_init(struct task_probe *probe, int32_t pid, int32_t tid)
{
	*probe = (struct task_probe){ .pid = pid, .tid = tid };
	probe->schedule_descriptor =
		limits_allow_descriptor(DESCRIPTOR_OPTIONAL) ? open_schedule(probe) : -1;
}

void task_probe_deinit(struct task_probe *probe)
{
	descriptor_close(&probe->schedule_descriptor);
}

static bool read_schedule(int descriptor, struct schedstat *schedule)
{
	char text[80];
	ssize_t size = pread(descriptor, text, sizeof(text) - 1, 0);
	char *rest = text;

	if (size <= 0)
		return false;
	text[size] = '\0';
	schedule->ran = strtoll(rest, &rest, 10);
	schedule->waited = strtoll(rest, &rest, 10);
	schedule->turns = strtoll(rest, &rest, 10);
	return true;
}

bool task_probe_schedstat(const struct task_probe *probe, struct schedstat *schedule)
{
	if (probe->schedule_descriptor >= 0)
		return read_schedule(probe->schedule_descriptor, schedule);

	AUTO_CLOSE int descriptor = open_schedule(probe);
	return descriptor >= 0 && read_schedule(descriptor, schedule);
}

bool task_probe_syscall(int32_t pid, int32_t tid, struct blocked_syscall *blockage)
{
	SCOPED(buffer) text = { 0 };
	char *rest = NULL;

	if (!procfs_read(&text, "/proc/%d/task/%d/syscall", pid, tid))
		return false;

	/* Either "running", or the call's number, any arguments, and the two registers. */
	*blockage = (struct blocked_syscall){ .syscall = strtoll(buffer_text(&text), &rest, 10) };
	if (*rest != ' ') {
		errno = EAGAIN;
		return false;
	}
	while (*rest == ' ' && rest[1] == '0') {
		blockage->sp = blockage->pc;
		blockage->pc = strtoull(rest, &rest, 16);
	}
	return true;
}
