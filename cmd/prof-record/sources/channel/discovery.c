#include "prof-record/sources/channel/discovery.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#define CHANNEL_LINK "/memfd:" PROFPIPE_CHANNEL_NAME " (deleted)"

enum { MAX_FOUND = 16 };

void process_search_init(struct process_search *search, const struct targets *targets)
{
	SCOPED(id_list) existing = { 0 };

	*search = (struct process_search){ .host = targets->host };
	for (size_t i = 0; i < targets->pids.count; i++)
		*PUSH(&search->pids) = targets->pids.items[i];
	/* None of these descends from a command that has not run yet, so none needs to be read. */
	if (targets->held)
		procfs_list_processes(search->host, &existing);
	for (size_t i = 0; i < existing.count; i++)
		table_put_number(&search->listed, (uint64_t)existing.items[i], true);
}

void process_search_deinit(struct process_search *search)
{
	id_list_deinit(&search->pids);
	table_deinit(&search->listed);
}

void process_search_run(struct process_search *search, int parts,
			void (*visit)(void *context, int32_t pid), void *context)
{
	struct host *host = search->host;
	int64_t began = host->read_clock(host, CLOCK_THREAD_CPUTIME_ID);

	targets_add_new_descendants(host, &search->pids, &search->listed);
	procfs_keep_live(host, &search->pids);
	for (size_t i = 0; i < search->pids.count; i++)
		visit(context, search->pids.items[i]);

	int64_t cost = host->read_clock(host, CLOCK_THREAD_CPUTIME_ID) - began;

	search->next = host_now(host) + SEARCH_INTERVAL + cost * parts;
}

static struct sockaddr_un address_of(const struct profpipe_invitation *invitation)
{
	struct sockaddr_un address = { AF_UNIX, "\0" PROFPIPE_CHANNEL_NAME };

	memcpy(address.sun_path + sizeof(PROFPIPE_CHANNEL_NAME), invitation->address,
	       sizeof(invitation->address));
	return address;
}

bool discovery_has_listener(const struct profpipe_invitation *invitation)
{
	struct sockaddr_un address = address_of(invitation);
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	return connect(probe, (struct sockaddr *)&address, sizeof(address)) == 0;
}

struct error *discovery_listen(const struct profpipe_invitation *invitation, int *listening)
{
	struct sockaddr_un address = address_of(invitation);
	const int on = 1;

	*listening = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (*listening < 0 || setsockopt(*listening, SOL_SOCKET, SO_PASSCRED, &on, sizeof(on)) ||
	    bind(*listening, (struct sockaddr *)&address, sizeof(address)))
		return error_system(errno, "cannot listen for the targets' labels");
	return NULL;
}

/* Keeps the first descriptor, and closes any others. */
static void take_descriptors(struct cursor rights, int *descriptor)
{
	while (cursor_left(&rights) >= sizeof(int)) {
		int received = (int)cursor_u32(&rights);

		if (*descriptor < 0)
			*descriptor = received;
		else
			close(received);
	}
}

int32_t discovery_receive(int listening, const struct profpipe_invitation *invitation,
			  int *descriptor)
{
	char secret[sizeof(invitation->secret)] = { 0 };
	union {
		struct cmsghdr aligned;
		char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ secret, sizeof(secret) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	struct ucred sender = { 0 };

	*descriptor = -1;
	if (recvmsg(listening, &message, MSG_CMSG_CLOEXEC) < 0)
		return 0;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part;
	     part = CMSG_NXTHDR(&message, part)) {
		struct cursor data = cursor_over(CMSG_DATA(part), part->cmsg_len - CMSG_LEN(0));

		if (part->cmsg_type == SCM_CREDENTIALS)
			cursor_copy(&data, sizeof(sender), &sender);
		else if (part->cmsg_type == SCM_RIGHTS)
			take_descriptors(data, descriptor);
	}
	if (*descriptor >= 0 &&
	    (sender.pid <= 0 || memcmp(secret, invitation->secret, sizeof(secret)) != 0)) {
		close(*descriptor);
		*descriptor = -1;
	}
	return *descriptor >= 0 ? sender.pid : -1;
}

static bool links_to_channel(int folder, const char *name)
{
	char link[sizeof(CHANNEL_LINK) + 1] = { 0 };

	return readlinkat(folder, name, link, sizeof(link) - 1) > 0 && !strcmp(link, CHANNEL_LINK);
}

/* The target can swap the descriptor for a device, so it is checked before it is opened. */
static int open_channel(int folder, const char *name)
{
	AUTO_CLOSE int held = openat(folder, name, O_PATH | O_CLOEXEC);
	AUTO_FREE char *path = text_format("/proc/self/fd/%d", held);
	struct statfs system;
	struct stat status;

	if (!links_to_channel(AT_FDCWD, path) || fstatfs(held, &system) ||
	    system.f_type != TMPFS_MAGIC || fstat(held, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
}

size_t discovery_search(int32_t tid, struct id_list *descriptors)
{
	AUTO_FREE char *path = text_format("/proc/%d/fd", tid);
	DIR *folder = opendir(path);

	descriptors->count = 0;
	if (!folder)
		return 0;
	for (const struct dirent *entry;
	     descriptors->count < MAX_FOUND && (entry = readdir(folder));) {
		int descriptor = links_to_channel(dirfd(folder), entry->d_name) ?
					 open_channel(dirfd(folder), entry->d_name) :
					 -1;

		if (descriptor >= 0)
			*PUSH(descriptors) = descriptor;
	}
	closedir(folder);
	return descriptors->count;
}

/* Touching a file that has shrunk, or one of huge pages that have run out, raises SIGBUS. */
static bool is_safe_to_map(int descriptor)
{
	int seals = fcntl(descriptor, F_GET_SEALS);
	struct statfs system;

	return seals >= 0 && (seals & F_SEAL_SHRINK) && fstatfs(descriptor, &system) == 0 &&
	       system.f_type == TMPFS_MAGIC;
}

void *discovery_map_file(int descriptor, size_t size)
{
	struct stat status;

	if (!is_safe_to_map(descriptor) || fstat(descriptor, &status) ||
	    (size_t)status.st_size < size)
		return NULL;

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

struct profpipe_channel *discovery_map(int descriptor, uint32_t *version)
{
	uint32_t opening[2] = { 0 };

	*version = 0;
	if (!is_safe_to_map(descriptor) || pread(descriptor, opening, sizeof(opening), 0) < 0 ||
	    opening[0] != PROFPIPE_MAGIC)
		return NULL;
	*version = opening[1];
	if (*version != PROFPIPE_CHANNEL_VERSION)
		return NULL;
	return discovery_map_file(descriptor, sizeof(struct profpipe_channel));
}

int64_t discovery_clock_offset(struct host *host, int32_t pid)
{
	if (!procfs_live_thread(host, pid))
		return 0;
	return procfs_clock_offset(host, pid) - procfs_clock_offset(host, host->own_pid);
}
