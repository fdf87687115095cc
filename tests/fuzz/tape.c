/* A tape, and the readers of /proc on what it answers for process 7 at each step. */
#include <sys/mman.h>
#include <unistd.h>

#include "host/live.h"
#include "host/proc_maps.h"
#include "host/task_probe.h"

enum { PID = 7, MAX_STEPS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void read_process(struct host *host)
{
	struct queue *queue = queue_create(QUEUE_LIMIT);
	SCOPED(proc_maps) maps = { .host = host, .pid = PID, .queue = queue };
	SCOPED(task_probe) probe;

	task_probe_init(&probe, host, PID, PID);
	task_probe_schedstat(&probe, &(struct schedstat){ 0 });
	task_probe_syscall(host, PID, PID, &(struct blocked_syscall){ 0 });
	procfs_inner_tid(host, PID);
	procfs_clock_offset(host, PID);
	procfs_read_clock(host, PID, &(struct observed_process_clock){ 0 });
	procfs_observe_thread(host, PID, PID, 0, queue);
	procfs_observe_mappings(host, PID, 0, queue);
	proc_maps_cover(&maps, PID, 1, 0);
	free(procfs_read_command(host, PID));
	queue_destroy(queue);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_CLOSE int file = memfd_create("tape", 0);
	AUTO_FREE char *path = text_format("/proc/self/fd/%d", file);
	AUTO(tape) tape = NULL;
	struct host host;

	if (write(file, bytes, size) != (ssize_t)size)
		return 0;

	AUTO(error) error = tape_open(path, &tape);

	if (error)
		return 0;
	taped_host_init(&host, tape);
	for (size_t step = 0; step < MAX_STEPS && tape_play_step(tape); step++)
		read_process(&host);
	return 0;
}
