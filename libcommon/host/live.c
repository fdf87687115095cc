#include "host/live.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/ioctl.h>
#include <sched.h>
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

enum { READ_SIZE = 4096 };

static int64_t read_clock(struct host *host, clockid_t clock)
{
	if (!host->tape)
		return clock_read(clock);
	if (clock < 0)
		return TAPED(host->tape, clock_read(clock), "clock of process %d", ~(clock >> 3));
	return MAX_TIME & TAPED(host->tape, clock_read(clock), "clock %s",
				clock == CLOCK_MONOTONIC ? "monotonic" :
				clock == CLOCK_REALTIME	 ? "realtime" :
				clock == CLOCK_BOOTTIME	 ? "boottime" :
							   "thread");
}

/* Returns 0, or a negated errno. */
static int read_whole(const char *path, struct buffer *text)
{
	AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = -1;

	text->size = 0;
	while (descriptor >= 0 &&
	       (size = read(descriptor, buffer_room(text, READ_SIZE), READ_SIZE)) > 0)
		text->size += (size_t)size;
	return size ? -errno : 0;
}

static bool read_file(struct host *host, const char *path, struct buffer *text)
{
	AUTO_FREE char *question = host->tape ? text_copy(path) : NULL;
	int64_t result = tape_is_playing(host->tape) ? -ENOENT : read_whole(path, text);

	if (result)
		text->size = 0;
	result = tape_exchange(host->tape, result, text, "read %s", question);
	if (result)
		errno = (int)-result;
	return !result;
}

static void list_folder(struct host *host, const char *path, struct id_list *ids)
{
	DIR *folder = tape_is_playing(host->tape) ? NULL : opendir(path);
	SCOPED(buffer) names = { 0 };

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (entry->d_name[0] < '1' || entry->d_name[0] > '9')
			continue;
		buffer_add_text(&names, entry->d_name);
		buffer_add_byte(&names, ' ');
	}
	if (folder)
		closedir(folder);
	tape_exchange(host->tape, 0, &names, "list %s", path);
	id_list_parse(ids, buffer_text(&names));
}

static struct file_facts examine_file(struct host *host, const char *path)
{
	struct stat file = { 0 };

	if (!tape_is_playing(host->tape))
		stat(path, &file);
	return (struct file_facts){
		.links = TAPED(host->tape, file.st_nlink, "links of %s", path),
		.modified = TAPED(host->tape, elf_modification_time(&file), "time of %s", path),
	};
}

static size_t read_live_memory(int32_t pid, const struct iovec *local, const struct iovec *remote,
			       size_t count)
{
	ssize_t left = process_vm_readv(pid, local, count, remote, count, 0);
	size_t done = 0;

	/* A leader that has ended before its threads has no memory. */
	if (left < 0 && errno == ESRCH)
		left = process_vm_readv(procfs_live_thread(live_host(), pid), local, count, remote,
					count, 0);
	if (left >= 0)
		errno = EFAULT;
	for (; done < count && left >= (ssize_t)local[done].iov_len; done++)
		left -= (ssize_t)local[done].iov_len;
	return done;
}

static size_t read_memory(struct host *host, int32_t pid, const struct iovec *local,
			  const struct iovec *remote, size_t count)
{
	size_t done = tape_is_playing(host->tape) ? 0 : read_live_memory(pid, local, remote, count);
	int code = tape_is_playing(host->tape) ? EFAULT : errno;

	for (size_t i = 0; host->tape && i < count; i++) {
		SCOPED(buffer) bytes = { 0 };

		buffer_add(&bytes, local[i].iov_base, i < done ? local[i].iov_len : 0);
		errno = (int)-tape_exchange(host->tape, i < done ? 0 : -code, &bytes,
					    "memory of %d at %p, %zu", pid, remote[i].iov_base,
					    local[i].iov_len);
		if (errno || bytes.size != local[i].iov_len)
			return i;
		if (bytes.size)
			memcpy(local[i].iov_base, bytes.bytes, bytes.size);
	}
	return host->tape ? count : done;
}

/*
 * glibc keeps a thread's list of robust mutexes just above its stack. Where stacks have no guard
 * mapping between them, nothing else tells where one ends.
 */
static uint64_t find_stack_top(struct host *host, int32_t tid)
{
	uint64_t list = 0;

	if (!tape_is_playing(host->tape))
		syscall(SYS_get_robust_list, tid, &list, &(size_t){ 0 });
	return (uint64_t)TAPED(host->tape, list, "robust list of %d", tid);
}

/* The answer is the file's time and all its bytes, or -1 and why it cannot be opened. */
static struct error *open_taped_file(struct tape *tape, int32_t tid,
				     const struct observed_mapping *mapping,
				     struct elf_file **result)
{
	enum { UNANSWERED = -2, FAILED = -1 };
	AUTO(error) error = tape_is_playing(tape) ? NULL : mapped_file_open(tid, mapping, result);
	AUTO_FREE char *path = mapping_plain_path(mapping);
	SCOPED(buffer) bytes = { 0 };
	int64_t time = error ? FAILED : *result ? (*result)->time : UNANSWERED;

	if (error) {
		buffer_add_text(&bytes, error->message);
	} else if (*result) {
		error_destroy(elf_read(*result, 0, (*result)->size,
				       buffer_room(&bytes, (*result)->size)));
		bytes.size = (*result)->size;
	}
	time = tape_exchange(tape, time, &bytes, "open %s", mapping->path);
	if (!tape_is_playing(tape))
		return TAKE(error);
	if (time == UNANSWERED) /* a tape that was written by hand names files of this machine */
		return elf_file_open(path, result);
	if (time == FAILED)
		return error_create("%s", buffer_text(&bytes));
	TRY(elf_file_from_memory(bytes.bytes, bytes.size, path, result));
	(*result)->time = time;
	return NULL;
}

static struct error *open_mapped_file(struct host *host, int32_t tid,
				      const struct observed_mapping *mapping,
				      struct elf_file **result)
{
	return error_advise(host->tape ? open_taped_file(host->tape, tid, mapping, result) :
					 mapped_file_open(tid, mapping, result),
			    "%s",
			    geteuid() ? "record as root, or restart the target" :
					"keep it in place while recording");
}

static bool is_reachable(struct host *host, const struct elf_file *elf)
{
	return !TAPED(host->tape, !mapped_file_is_reachable(elf), "unreachable %s", elf->name);
}

/* What is built or unpacked during a recording is often removed at its end, or just after. */
static void save_file(const struct elf_file *elf)
{
	if (elf->time > started_at || !mapped_file_is_reachable(elf))
		saved_binary_store(elf);
}

static bool has_spare_descriptors(struct host *host)
{
	return !TAPED(host->tape, !limits_have_spare_descriptors(), "short of descriptors");
}

static FILE *open_kernel_symbols(struct host *host)
{
	SCOPED(buffer) text = { 0 };

	if (!host->tape)
		return fopen("/proc/kallsyms", "re");

	FILE *copy = read_file(host, "/proc/kallsyms", &text) ?
			     fmemopen(NULL, text.size + 1, "w+") :
			     NULL;

	if (copy && fwrite(buffer_text(&text), 1, text.size, copy) == text.size)
		rewind(copy);
	return copy;
}

/* A line is "NAME SIZE USERS ... ADDRESS", of which what lies between changes with use. */
static uint64_t identify_kernel_modules(struct host *host)
{
	SCOPED(buffer) text = { 0 };
	uint64_t hash = 0;

	procfs_read(host, &text, "/proc/modules");
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " 0x");

		hash = hash_bytes(hash, line, strcspn(line, " "));
		hash = address ? hash_bytes(hash, address, strlen(address)) : hash;
	}
	return hash;
}

/* The names of generated code are not on a tape, so one that is playing reads this machine's. */
static int open_path(struct host *host, int32_t tid, const char *path)
{
	return open_in_root_of(tape_is_playing(host->tape) ? 0 : tid, path);
}

static int64_t time_since_epoch(struct host *host, int64_t since_boot)
{
	return read_clock(host, CLOCK_REALTIME) - read_clock(host, CLOCK_BOOTTIME) + since_boot;
}

static struct perf_map_location locate_perf_map(struct host *host, int32_t pid, int32_t tid)
{
	enum { EFFECTIVE = 1 };
	struct task_status leader = { 0 };
	struct perf_map_location location = { .folder = open_path(host, tid, "/tmp") };

	procfs_read_status(host, pid, pid, &leader);
	location.inner_pid = (int32_t)procfs_read_column(host, tid, "NStgid", LAST_COLUMN);
	location.user = procfs_read_column(host, tid, "Uid", EFFECTIVE);
	location.start = time_since_epoch(host, leader.start);
	return location;
}

static void describe_process(struct host *host, int32_t pid, const char *comm,
			     struct process_details *details)
{
	/* The name is read last, so that the command is not that of a later exec. */
	AUTO_FREE char *command = procfs_read_command(host, pid);
	struct task_status status;

	if (procfs_read_status(host, pid, pid, &status) && strcmp(status.comm, comm) == 0)
		*details = (struct process_details){ status.parent,
						     time_since_epoch(host, status.start),
						     TAKE(command) };
}

static int open_process(struct host *host, int32_t pid)
{
	return has_spare_descriptors(host) && !tape_is_playing(host->tape) ?
		       procfs_open_process(pid) :
		       -1;
}

static struct process_status read_exit_status(struct host *host, int32_t pid, int descriptor)
{
	/* What PIDFD_GET_INFO tells from Linux 6.15 on, even of a process that has been reaped. */
	enum { INFO_EXIT = 1 << 3 };
	struct {
		uint64_t mask, cgroup;
		uint32_t ids[11];
		int32_t exit_status;
	} info = { .mask = INFO_EXIT };
	struct task_status status;
	bool is_known = descriptor >= 0 &&
			syscall(SYS_ioctl, descriptor, _IOWR(0xff, 11, info), &info) == 0 &&
			(info.mask & INFO_EXIT);
	int64_t outcome = tape_exchange(host->tape, is_known ? info.exit_status : -ENODATA, NULL,
					"exit status of %d", pid);

	if (outcome >= 0)
		return process_status_from_wait((int)outcome);
	if (procfs_read_status(host, pid, pid, &status) && status.state == 'Z')
		return process_status_from_wait(status.exit_status);
	return (struct process_status){ 0 };
}

static const char *find_cgroup(struct host *host, uint64_t id)
{
	static struct buffer path;
	const char *found = tape_is_playing(host->tape) ? NULL : cgroups_find(id);

	if (!host->tape)
		return found;
	path.size = 0;
	buffer_add_text(&path, found ? found : "");
	tape_exchange(host->tape, 0, &path, "cgroup %" PRIu64, id);
	return path.size ? buffer_text(&path) : NULL;
}

static bool thread_exists(struct host *host, int32_t tid)
{
	return !TAPED(host->tape, sched_getscheduler(tid) < 0 && errno == ESRCH, "gone %d", tid);
}

void live_host_read_clocks(struct host *host)
{
	int64_t time_of_day = read_clock(host, CLOCK_REALTIME);

	host->epoch_offset = time_of_day - host_now(host);
}

static void describe_machine(struct host *host)
{
	static struct utsname systems[2];
	struct utsname *system = &systems[host->tape != NULL];
	SCOPED(buffer) name = { 0 };
	struct timespec tick = { 0 };

	uname(system);
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	buffer_add_text(&name, tape_is_playing(host->tape) ? "" : system->nodename);
	tape_exchange(host->tape, 0, &name, "host name");
	snprintf(system->nodename, sizeof(system->nodename), "%s", buffer_text(&name));
	host->name = system->nodename;
	host->arch = arch_host();
	host->own_pid = (int32_t)TAPED(host->tape, getpid(), "own pid");
	host->tick = TAPED(host->tape, tick.tv_nsec, "tick");
	live_host_read_clocks(host);
}

struct host *live_host(void)
{
	static struct host host = {
		.open_mapped_file = open_mapped_file,
		.is_reachable = is_reachable,
		.save_file = save_file,
		.open_kernel_symbols = open_kernel_symbols,
		.identify_kernel_modules = identify_kernel_modules,
		.locate_perf_map = locate_perf_map,
		.read_memory = read_memory,
		.read_clock = read_clock,
		.read_file = read_file,
		.list_folder = list_folder,
		.examine_file = examine_file,
		.find_stack_top = find_stack_top,
		.has_spare_descriptors = has_spare_descriptors,
		.open_path = open_path,
		.describe_process = describe_process,
		.open_process = open_process,
		.read_exit_status = read_exit_status,
		.find_cgroup = find_cgroup,
		.thread_exists = thread_exists,
	};

	if (!host.arch) {
		started_at = clock_read(CLOCK_REALTIME_COARSE);
		describe_machine(&host);
	}
	return &host;
}

void taped_host_init(struct host *host, struct tape *tape)
{
	*host = *live_host();
	host->tape = tape;
	if (tape_is_playing(tape))
		host->save_file = NULL;
	describe_machine(host);
}
