#include "prof-record/sources/heap/request.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host/live.h"
#include "prof-record/host/launch.h"
#include "prof-record/sources/channel/discovery.h"
#include "prof-record/sources/channel/invitation.h"
#include "prof-record/sources/heap/seccomp.h"

enum { USUAL_PATIENCE_MS = 1000, MAX_DATA_SIZE = 1 << 17 };

static uint64_t read_variable(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : fallback;
}

void heap_request_init(struct heap_request *request, const struct record_options *options)
{
	*request = (struct heap_request){
		.magic = HEAP_MAGIC,
		.seed = read_variable(HEAP_VARIABLE "_SEED", 0),
		.recorder = getpid(),
		.patience_ms =
			(uint32_t)read_variable(HEAP_VARIABLE "_PATIENCE", USUAL_PATIENCE_MS),
		.reports_frees = options->heap != HEAP_ALLOCATED,
		/* A short-lived block that stood for many would make a false peak or leak. */
		.may_raise_period = options->heap == HEAP_ALLOCATED && !options->given_period,
		.safe_filters = seccomp_count_safe(),
		.serial = sampling_owner(options),
		.period = options->period,
	};
	memcpy(&request->invitation, options->invitation, sizeof(request->invitation));
	/* The socket must not be the channels', whose name has only hexadecimal digits. */
	request->invitation.address[0] = 'h';
}

struct error *heap_request_issue(const struct record_options *options)
{
	AUTO_FREE char *path = installed_library(HEAP_LIBRARY);
	SCOPED(buffer) text = { 0 };
	struct heap_request request;

	if (access(path, R_OK) != 0)
		return error_system(errno, "-e %s needs %s", options->event, path);
	if (strchr(path, ':'))
		return error_create("cannot preload %s: its path has a colon", path);
	/* Spaces separate the paths of LD_PRELOAD, but not those of LD_LIBRARY_PATH. */
	prepend_to_variable("LD_PRELOAD", strchr(path, ' ') ? HEAP_LIBRARY : path, ":");
	if (strchr(path, ' '))
		prepend_to_variable("LD_LIBRARY_PATH", dirname(path), ":");
	/* This is for a program whose own __asan_default_options() hides the library's. */
	prepend_to_variable("ASAN_OPTIONS", HEAP_ASAN_OPTIONS, ":");
	heap_request_init(&request, options);
	if (!options->trigger)
		buffer_add_hex(&text, (const uint8_t *)&request, sizeof(request));
	setenv(HEAP_VARIABLE, buffer_text(&text), true);
	return NULL;
}

static struct iovec remote_range(uint64_t address, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

/* The library may look at any moment, so there is no period while the rest changes. */
static int write_request(const struct heap_request *request, int32_t tid, uint64_t address)
{
	size_t period = offsetof(struct heap_request, period);
	struct iovec here[] = { { &(uint64_t){ 0 }, sizeof(uint64_t) },
				{ (void *)request, period },
				{ (char *)request + period, sizeof(uint64_t) } };
	struct iovec there[] = { remote_range(address + period, sizeof(uint64_t)),
				 remote_range(address, period),
				 remote_range(address + period, sizeof(uint64_t)) };

	return process_vm_writev(tid, here, COUNT_OF(here), there, COUNT_OF(there), 0) < 0 ? errno :
											     0;
}

/* The library serves one recorder, and a new request would take the first one's blocks away. */
static bool serves_another(const struct heap_request *request, const char *found)
{
	struct profpipe_invitation other;

	memcpy(&other, found + offsetof(struct heap_request, invitation), sizeof(other));
	return memcmp(&other, &request->invitation, sizeof(other)) != 0 &&
	       discovery_has_listener(&other);
}

static int deliver_to_data(const struct heap_request *request, int32_t tid,
			   const struct observed_mapping *data)
{
	size_t size = MIN(data->size, MAX_DATA_SIZE);
	AUTO_FREE char *copy = memory_allocate(1, size + sizeof(*request));
	struct iovec there = remote_range(data->start, size);

	if (process_vm_readv(tid, &(struct iovec){ copy, size }, 1, &there, 1, 0) < 0)
		return errno;

	const char *found = memmem(copy, size, HEAP_MAGIC, sizeof(HEAP_MAGIC));

	if (!found)
		return EAGAIN;
	if (memcmp(found, (const char *)request, sizeof(*request)) == 0)
		return 0;
	if (serves_another(request, found))
		return EBUSY;
	if (!seccomp_is_safe(tid))
		return ENOTSUP;

	bool has_given_up =
		memcmp(found, (const char *)request, offsetof(struct heap_request, period)) == 0;
	int code = write_request(request, tid, data->start + (uint64_t)(found - copy));

	return !code && has_given_up ? ETIMEDOUT : code;
}

int heap_request_deliver(const struct heap_request *request, int32_t pid)
{
	SCOPED(buffer) maps = { 0 };
	int32_t tid = procfs_live_thread(live_host(), pid);

	if (!tid || !procfs_read(live_host(), &maps, "/proc/%d/task/%d/maps", pid, tid))
		return tid && errno != ENOENT ? errno : ESRCH;
	for (char *rest = buffer_text(&maps), *line; (line = strsep(&rest, "\n"));) {
		struct observed_mapping mapping;

		procfs_parse_mapping(line, &mapping);
		if (strstr(mapping.path, "/" HEAP_LIBRARY) && strstr(line, " rw-p "))
			return deliver_to_data(request, tid, &mapping);
	}
	return maps.size ? ENOENT : ESRCH;
}
