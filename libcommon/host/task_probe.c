#include "host/task_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define SCHEDSTAT_PATH "/proc/%d/task/%d/schedstat"

void task_probe_init(struct task_probe *probe, struct host *host, int32_t pid, int32_t tid)
{
	AUTO_FREE char *path = text_format(SCHEDSTAT_PATH, pid, tid);

	*probe = (struct task_probe){ host, pid, tid, -1 };
	/* A tape must see each reading. */
	if (!host->tape && host->has_spare_descriptors(host))
		probe->schedule_descriptor = open(path, O_RDONLY | O_CLOEXEC);
}

void task_probe_deinit(struct task_probe *probe)
{
	if (probe->host)
		descriptor_close(&probe->schedule_descriptor);
	probe->host = NULL;
}

bool task_probe_schedstat(const struct task_probe *probe, struct schedstat *schedule)
{
	SCOPED(buffer) text = { 0 };
	char line[80] = "";
	char *rest = line;

	if (probe->schedule_descriptor >= 0) {
		if (pread(probe->schedule_descriptor, line, sizeof(line) - 1, 0) <= 0)
			return false;
	} else if (procfs_read(probe->host, &text, SCHEDSTAT_PATH, probe->pid, probe->tid)) {
		rest = buffer_text(&text);
	} else {
		return false;
	}
	schedule->ran = strtoll(rest, &rest, 10);
	schedule->waited = strtoll(rest, &rest, 10);
	schedule->turns = strtoll(rest, &rest, 10);
	return true;
}

bool task_probe_syscall(struct host *host, int32_t pid, int32_t tid,
			struct blocked_syscall *blockage)
{
	SCOPED(buffer) text = { 0 };
	char *rest = NULL;

	if (!procfs_read(host, &text, "/proc/%d/task/%d/syscall", pid, tid))
		return false;

	/* Either "running", or the call's number, any arguments, and the two registers. */
	*blockage = (struct blocked_syscall){ .syscall = strtoll(buffer_text(&text), &rest, 10) };
	if (*rest != ' ') {
		errno = EAGAIN;
		return false;
	}
	for (size_t i = 0; blockage->syscall >= 0 && i < SYSCALL_ARGUMENT_COUNT; i++)
		blockage->arguments[i] = strtoull(rest, &rest, 16);
	blockage->sp = strtoull(rest, &rest, 16);
	blockage->pc = strtoull(rest, &rest, 16);
	return true;
}
