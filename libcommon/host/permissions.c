#include "host/permissions.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"
#include "host/task_probe.h"

enum {
	MAX_USABLE_PARANOIA = 2,
	YAMA_DESCENDANTS_ONLY = 1,
	YAMA_NOBODY = 3,
};

/* 0 if the kernel has no such setting. */
static long read_setting(const char *name)
{
	SCOPED(buffer) text = { 0 };

	procfs_read(live_host(), &text, "/proc/sys/kernel/%s", name);
	return strtol(buffer_text(&text), NULL, 10);
}

static bool has_capability(unsigned number)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number);
}

/* Takes the outcome of a call so malformed that the kernel itself could only say `expected`. */
static bool was_filtered(long result, int expected)
{
	return result < 0 && errno != expected &&
	       procfs_read_field(live_host(), getpid(), "Seccomp") > 0;
}

static struct error *blame_filter(const char *call)
{
	return error_advise(error_create("a seccomp filter denies %s", call),
			    "Allow that call in the container's or service's filter; for Docker, "
			    "add --cap-add %s.",
			    strcmp(call, "perf_event_open") ? "SYS_PTRACE" : "PERFMON");
}

static struct error *blame_security_module(void)
{
	return error_advise(
		error_create("a security module, such as SELinux or AppArmor, forbids it"),
		"Look for the denial in the kernel's log or the audit log.");
}

static struct error *find_perf_cause(int code)
{
	long paranoia = read_setting("perf_event_paranoid");

	if (was_filtered(syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL), EINVAL))
		return blame_filter("perf_event_open");
	if (!is_denial(code))
		return error_advise(
			error_create("the kernel does not offer them (%s)", strerror(code)),
			"Use a kernel that was built with CONFIG_PERF_EVENTS.");
	if (paranoia > MAX_USABLE_PARANOIA && !has_capability(CAP_SYS_ADMIN))
		return error_advise(error_create("kernel.perf_event_paranoid is %ld", paranoia),
				    "Record as root, or run: sysctl kernel.perf_event_paranoid=2");
	return blame_security_module();
}

struct error *permission_explain_perf(int code)
{
	if (code == EMFILE || code == ENFILE || code == ENOMEM)
		return error_system(code, "cannot use perf events");

	struct error *error = error_wrap(find_perf_cause(code), "cannot use perf events");
	error->code = code;
	return error;
}

/* The files of a process that may not be dumped belong to root. */
static bool is_dumpable(int32_t pid)
{
	AUTO_FREE char *path = text_format("/proc/%d/status", procfs_live_thread(live_host(), pid));
	struct stat file;

	return stat(path, &file) != 0 || file.st_uid == getuid();
}

static struct error *blame_identity(int32_t pid)
{
	int64_t owner = procfs_read_field(live_host(), pid, "Uid");
	const char *remedy = getuid() ? "Record as root." :
					"Give the recorder CAP_SYS_PTRACE; for Docker, add "
					"--cap-add SYS_PTRACE.";

	if (owner >= 0 && owner != getuid())
		return error_advise(
			error_create("it belongs to another user (uid %" PRId64 ")", owner),
			"%s Or record as that user.", remedy);
	if (!is_dumpable(pid) || procfs_read_field(live_host(), pid, "Gid") != getgid())
		return error_advise(error_create("it has changed its user or group, or has made "
						 "itself undumpable"),
				    "%s", remedy);
	return NULL;
}

static struct error *blame_yama(long scope)
{
	struct error *error =
		error_create("Yama forbids it (kernel.yama.ptrace_scope is %ld)", scope);

	if (scope >= YAMA_NOBODY)
		return error_advise(error,
				    "Only a reboot lowers that. Use --mode cpu on perf events.");
	return error_advise(error, "%s as root, or run: sysctl kernel.yama.ptrace_scope=0",
			    scope == YAMA_DESCENDANTS_ONLY ?
				    "Launch the program with prof-record -- COMMAND, record" :
				    "Record");
}

bool permission_needs_ancestor(void)
{
	return read_setting("yama/ptrace_scope") == YAMA_DESCENDANTS_ONLY &&
	       !has_capability(CAP_SYS_PTRACE);
}

static struct error *find_process_cause(int32_t pid, enum access access)
{
	long scope = access == ACCESS_SAMPLE ? 0 : read_setting("yama/ptrace_scope");
	bool is_privileged = has_capability(CAP_SYS_PTRACE);

	if (scope >= YAMA_NOBODY)
		return blame_yama(scope);
	if (!is_privileged)
		TRY(blame_identity(pid));
	if (scope && !is_privileged)
		return blame_yama(scope);
	return error_advise(
		error_create("it has capabilities that the recorder lacks, or a security "
			     "module forbids it"),
		"Record as root, outside any container.");
}

static struct error *about_process(struct error *cause, int32_t pid)
{
	cause->code = EACCES;
	return error_wrap(cause, "cannot record process %d", pid);
}

struct error *permission_explain_process(int32_t pid, enum access access)
{
	return about_process(find_process_cause(pid, access), pid);
}

static struct error *find_obstacle(int32_t pid, int32_t tid, enum access access)
{
	struct blocked_syscall unused;
	struct task_status tracer_status;

	if (access == ACCESS_TRACE && was_filtered(ptrace(PTRACE_SEIZE, 0, NULL, NULL), ESRCH))
		return blame_filter("ptrace");
	if (was_filtered(process_vm_readv(tid, NULL, 0, NULL, 0, ~0UL), EINVAL))
		return blame_filter("process_vm_readv");
	/* The kernel asks the same of whoever reads this as of a tracer. */
	if (!task_probe_syscall(live_host(), pid, tid, &unused) && is_denial(errno))
		return procfs_live_thread(live_host(), pid) == tid ?
			       find_process_cause(pid, access) :
			       NULL;

	int32_t tracer = access == ACCESS_TRACE ?
				 (int32_t)procfs_read_field(live_host(), tid, "TracerPid") :
				 0;
	if (tracer <= 0 || !procfs_read_status(live_host(), tracer, tracer, &tracer_status) ||
	    !strcmp(tracer_status.comm, TRACER_NAME))
		return NULL;
	return error_advise(
		error_create("it is being traced already, by %s (%d)", tracer_status.comm, tracer),
		"Detach that tracer, or use --backend perf.");
}

struct error *permission_check(int32_t pid, enum access access)
{
	int32_t tid = procfs_live_thread(live_host(), pid);
	struct error *obstacle = tid ? find_obstacle(pid, tid, access) : NULL;

	return obstacle ? about_process(obstacle, pid) : NULL;
}
