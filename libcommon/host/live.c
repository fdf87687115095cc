#include "host/live.h"

#include <errno.h>
#include <linux/ioctl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "host/cgroups.h"
#include "host/limits.h"
#include "host/mapped_file.h"
#include "host/procfs.h"
#include "symbols/saved_binary.h"

static int64_t started_at; /* of this program, since the epoch */

static struct error *open_mapped_file(struct host *host UNUSED, int32_t tid,
				      const struct observed_mapping *mapping,
				      struct elf_file **result)
{
	return error_advise(mapped_file_open(tid, mapping, result), "%s",
			    geteuid() ? "record as root, or restart the target" :
					"keep it in place while recording");
}

static bool is_reachable(struct host *host UNUSED, const struct elf_file *elf)
{
	return mapped_file_is_reachable(elf);
}

/* What is built or unpacked during a recording is often removed at its end, or just after. */
static void save_file(const struct elf_file *elf)
{
	if (elf->time > started_at || !mapped_file_is_reachable(elf))
		saved_binary_store(elf);
}

static bool has_spare_descriptors(void)
{
	return limits_allow_descriptor(DESCRIPTOR_OPTIONAL);
}

static FILE *open_kernel_symbols(struct host *host UNUSED)
{
	return fopen("/proc/kallsyms", "re");
}

/* A line is "NAME SIZE USERS ... ADDRESS", of which what lies between changes with use. */
static uint64_t identify_kernel_modules(struct host *host UNUSED)
{
	SCOPED(buffer) text = { 0 };
	uint64_t hash = 0;

	procfs_read(&text, "/proc/modules");
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " 0x");

		hash = hash_bytes(hash, line, strcspn(line, " "));
		hash = address ? hash_bytes(hash, address, strlen(address)) : hash;
	}
	return hash;
}

static struct perf_map_location locate_perf_map(struct host *host UNUSED, int32_t pid, int32_t tid)
{
	enum { EFFECTIVE = 1 };
	struct task_status leader = { 0 };

	procfs_read_status(pid, pid, &leader);
	return (struct perf_map_location){
		.folder = open_in_root_of(tid, "/tmp"),
		.inner_pid = (int32_t)procfs_read_column(tid, "NStgid", LAST_COLUMN),
		.user = procfs_read_column(tid, "Uid", EFFECTIVE),
		.start = procfs_time_since_epoch(leader.start),
	};
}

static void describe_process(int32_t pid, const char *comm, struct process_details *details)
{
	/* The name is read last, so that the command is not that of a later exec. */
	AUTO_FREE char *command = procfs_read_command(pid);
	struct task_status status;

	if (procfs_read_status(pid, pid, &status) && strcmp(status.comm, comm) == 0)
		*details = (struct process_details){ status.parent,
						     procfs_time_since_epoch(status.start),
						     TAKE(command) };
}

static int open_process(int32_t pid)
{
	return limits_allow_descriptor(DESCRIPTOR_OPTIONAL) ? procfs_open_process(pid) : -1;
}

static struct process_status read_exit_status(int32_t pid, int descriptor)
{
	/* What PIDFD_GET_INFO tells from Linux 6.15 on, even of a process that has been reaped. */
	enum { INFO_EXIT = 1 << 3 };
	struct {
		uint64_t mask, cgroup;
		uint32_t ids[11];
		int32_t exit_status;
	} info = { .mask = INFO_EXIT };
	struct task_status status;

	if (descriptor >= 0 && syscall(SYS_ioctl, descriptor, _IOWR(0xff, 11, info), &info) == 0 &&
	    (info.mask & INFO_EXIT))
		return process_status_from_wait(info.exit_status);
	if (procfs_read_status(pid, pid, &status) && status.state == 'Z')
		return process_status_from_wait(status.exit_status);
	return (struct process_status){ 0 };
}

static size_t read_memory(int32_t pid, const struct iovec *local, const struct iovec *remote,
			  size_t count)
{
	ssize_t left = process_vm_readv(pid, local, count, remote, count, 0);
	size_t done = 0;

	/* A leader that has ended before its threads has no memory. */
	if (left < 0 && errno == ESRCH)
		left = process_vm_readv(procfs_live_thread(pid), local, count, remote, count, 0);
	for (; done < count && left >= (ssize_t)local[done].iov_len; done++)
		left -= (ssize_t)local[done].iov_len;
	return done;
}

void live_host_read_clocks(struct host *host)
{
	host->epoch_offset = clock_read(CLOCK_REALTIME) - clock_now();
}

struct host *live_host(void)
{
	static struct utsname system;
	static struct host host = {
		.name = system.nodename,
		.open_mapped_file = open_mapped_file,
		.is_reachable = is_reachable,
		.save_file = save_file,
		.has_spare_descriptors = has_spare_descriptors,
		.open_kernel_symbols = open_kernel_symbols,
		.identify_kernel_modules = identify_kernel_modules,
		.locate_perf_map = locate_perf_map,
		.open_path = open_in_root_of,
		.describe_process = describe_process,
		.open_process = open_process,
		.read_exit_status = read_exit_status,
		.read_memory = read_memory,
		.find_cgroup = cgroups_find,
		.thread_exists = procfs_thread_exists,
	};

	if (!host.arch) {
		uname(&system);
		started_at = clock_read(CLOCK_REALTIME_COARSE);
		host.arch = arch_host();
		live_host_read_clocks(&host);
	}
	return &host;
}
