/*
 * Labels and regions for prof-record(1), from C or C++. There is nothing to link. See
 * profpipe-c(3).
 *
 * Each call is about the calling thread, copies its arguments, leaves errno alone and never waits
 * for a recorder. None may be made from a signal handler.
 */
#ifndef PROFPIPE_H
#define PROFPIPE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef PROFPIPE_PROTOCOL_ONLY

/* Puts a label on the thread's samples from now on. A null `value` takes it off. */
static inline void profpipe_label(const char *key, const char *value);

/* Regions nest. Samples inside carry the innermost name as the label "region". */
static inline void profpipe_region_begin(const char *name);
static inline void profpipe_region_end(void);

#endif

/*
 * Nothing below is for programs to use. First comes version 1 of the channel, which
 * profpipe-channel(5) explains. It is frozen, for programs have it compiled in.
 */

#define PROFPIPE_CHANNEL_NAME "profpipe"
#define PROFPIPE_INVITATION_VARIABLE "PROFPIPE_RECORDER"

enum {
	PROFPIPE_MAGIC = 0x43465250,
	PROFPIPE_CHANNEL_VERSION = 1,
	PROFPIPE_LEASE_SECONDS = 3,
	PROFPIPE_TOKEN_SIZE = 16,
	PROFPIPE_MAX_SLOTS = 1024,
	PROFPIPE_MAX_TEXT = 1000,
	PROFPIPE_LABEL_RING_SIZE = 128 << 10,
	PROFPIPE_MAX_SAMPLE = 256 << 10,
	PROFPIPE_SAMPLE_RING_SIZE = 4 << 20
};

struct profpipe_record {
	uint32_t size; /* of what follows this struct */
	int32_t tid;
	uint32_t serial;
	uint32_t flags;
	int64_t time;
};

struct profpipe_labels {
	struct profpipe_record record;
	char text[PROFPIPE_MAX_TEXT]; /* key, NUL, value, NUL and so on; a region has no key */
};

struct profpipe_slot {
	uint32_t serial; /* odd while `current` changes */
	uint32_t head;
	uint32_t unsampled;
	uint32_t reserved[13];
	struct profpipe_labels current;
	char ring[PROFPIPE_LABEL_RING_SIZE];
};

struct profpipe_invitation {
	char address[PROFPIPE_TOKEN_SIZE];
	char secret[PROFPIPE_TOKEN_SIZE];
};

struct profpipe_sampling {
	uint32_t language;
	uint32_t has_failed;
	uint32_t head;
	uint32_t lease; /* this and the rest are what a recorder asks for */
	uint32_t owner;
	uint32_t period;
	uint32_t counts_wall_time;
	uint32_t reserved;
};

struct profpipe_channel {
	uint32_t magic;
	uint32_t version;
	int32_t pid;
	uint32_t slot_count;
	uint32_t lease;
	uint32_t reserved[3];
	struct profpipe_invitation invitation;
	struct profpipe_sampling sampling;
	uint32_t spare[40];
	char samples[PROFPIPE_SAMPLE_RING_SIZE];
	struct profpipe_slot slots[PROFPIPE_MAX_SLOTS];
};

#ifdef __cplusplus
}
#endif

#ifndef PROFPIPE_PROTOCOL_ONLY

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>

#pragma GCC diagnostic push
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
extern "C" {
#endif

/* Linux's own numbers, which the C library shows only to programs that ask for its extensions. */
enum {
	PROFPIPE_MFD_CLOEXEC_AND_SEALING = 3,
	PROFPIPE_F_DUPFD_CLOEXEC = 1030,
	PROFPIPE_F_ADD_SEALS = 1033,
	PROFPIPE_SEAL_SIZE = 7,
	PROFPIPE_MADV_DONTDUMP = 16
};

/* Unlike close() and sendmsg(), this is no point at which a thread can be cancelled. */
long profpipe_syscall(long number, ...) __asm__("syscall");

struct profpipe_process {
	struct profpipe_channel *channel;
	int descriptor;
	int has_tried;
	uint64_t inode;
	pthread_key_t thread_end;
	struct profpipe_invitation inherited;
	char is_taken[PROFPIPE_MAX_SLOTS];
};

struct profpipe_thread {
	struct profpipe_slot *slot;
	int has_tried;
	uint32_t regions_left_out;
	struct profpipe_labels labels;
};

/*
 * Every file that includes this one defines these, and the linkers keep one of each. So the hooks
 * that profpipe1_join() sets lie in the same object as the state, and last as long.
 */
#define PROFPIPE_ONE __attribute__((weak, visibility("default")))
extern struct profpipe_process profpipe1_process;
extern __thread struct profpipe_thread profpipe1_thread;
extern pthread_mutex_t profpipe1_lock;
extern pthread_once_t profpipe1_once;
void profpipe1_join(void);

PROFPIPE_ONE struct profpipe_process profpipe1_process;
PROFPIPE_ONE __thread struct profpipe_thread profpipe1_thread;
PROFPIPE_ONE pthread_mutex_t profpipe1_lock = PTHREAD_MUTEX_INITIALIZER;
PROFPIPE_ONE pthread_once_t profpipe1_once = PTHREAD_ONCE_INIT;

static inline int64_t profpipe_now(void)
{
	struct timespec now = { 0, 0 };

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Whether a recorder still renews the lease. One that has run out is cleared. */
static inline int profpipe_lease_holds(uint32_t *lease, int64_t now)
{
	uint32_t end = __atomic_load_n(lease, __ATOMIC_ACQUIRE);

	if (now / 1000000000 < end)
		return 1;
	__atomic_compare_exchange_n(lease, &end, 0, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	return 0;
}

/* Overwrites the oldest bytes. It is for readers to notice that they were too slow. */
static inline void profpipe_append(char *ring, uint32_t ring_size, uint32_t *head,
				   const void *bytes, uint32_t size)
{
	uint32_t position = __atomic_load_n(head, __ATOMIC_RELAXED);
	uint32_t offset = position % ring_size;
	uint32_t first = size < ring_size - offset ? size : ring_size - offset;

	__atomic_thread_fence(__ATOMIC_RELEASE);
	memcpy(ring + offset, bytes, first);
	memcpy(ring, (const char *)bytes + first, size - first);
	__atomic_store_n(head, position + size, __ATOMIC_RELEASE);
}

/* Leaves the labels where a later recorder finds them, and logs them if one is there now. */
static inline void profpipe_publish(struct profpipe_thread *thread)
{
	struct profpipe_slot *slot = thread->slot;
	struct profpipe_record *record = &thread->labels.record;
	uint32_t size = (uint32_t)sizeof(*record) + record->size;
	uint32_t *lease = &profpipe1_process.channel->lease;

	record->serial = __atomic_load_n(&slot->serial, __ATOMIC_RELAXED) + 2;
	__atomic_store_n(&slot->serial, record->serial - 1, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	record->time = __atomic_load_n(lease, __ATOMIC_RELAXED) ? profpipe_now() : 0;
	memcpy(&slot->current, &thread->labels, size);
	if (record->time && profpipe_lease_holds(lease, record->time))
		profpipe_append(slot->ring, sizeof(slot->ring), &slot->head, &thread->labels, size);
	__atomic_store_n(&slot->serial, record->serial, __ATOMIC_RELEASE);
}

/* Hands the channel to the recorder that invited this process. Returns whether it is there. */
static inline int profpipe_announce(struct profpipe_invitation *invitation, int descriptor)
{
	struct sockaddr_un address = { AF_UNIX, "\0" PROFPIPE_CHANNEL_NAME };
	struct iovec secret = { invitation->secret, PROFPIPE_TOKEN_SIZE };
	size_t control[CMSG_SPACE(sizeof(int)) / sizeof(size_t)] = { 0 };
	struct msghdr message;

	if (!invitation->address[0])
		return 0;
	memcpy(address.sun_path + sizeof(PROFPIPE_CHANNEL_NAME), invitation->address,
	       PROFPIPE_TOKEN_SIZE);
	memset(&message, 0, sizeof(message));
	message.msg_name = &address;
	message.msg_namelen = sizeof(address);
	message.msg_iov = &secret;
	message.msg_iovlen = 1;
	message.msg_control = control;
	message.msg_controllen = sizeof(control);

	struct cmsghdr rights;
	memset(&rights, 0, sizeof(rights));
	rights.cmsg_len = CMSG_LEN(sizeof(int));
	rights.cmsg_level = SOL_SOCKET;
	rights.cmsg_type = SCM_RIGHTS;
	memcpy(control, &rights, sizeof(rights));
	memcpy((char *)control + CMSG_LEN(0), &descriptor, sizeof(int));

	int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	long sent = profpipe_syscall(SYS_sendmsg, sender, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
	/* One whose queue is full finds the channel later, by a search. */
	int is_there = sent > 0 || errno == EAGAIN;

	profpipe_syscall(SYS_close, sender);
	return is_there;
}

static inline void profpipe_accept_invitation(struct profpipe_process *process)
{
	const char *text = getauxval(AT_SECURE) ? NULL : getenv(PROFPIPE_INVITATION_VARIABLE);
	int is_heard = profpipe_announce(&process->inherited, process->descriptor);

	if (!is_heard && text && strlen(text) == sizeof(process->inherited)) {
		memcpy(&process->inherited, text, sizeof(process->inherited));
		is_heard = profpipe_announce(&process->inherited, process->descriptor);
	}
	if (is_heard)
		process->channel->lease =
			(uint32_t)(profpipe_now() / 1000000000) + PROFPIPE_LEASE_SECONDS;
}

/* Returns a descriptor for zeroed memory of a channel's size, or -1. */
static inline int profpipe_create_file(void)
{
	struct rlimit limit;

	/* Going past this limit would raise a signal. */
	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(struct profpipe_channel))
		return -1;

	int file = (int)profpipe_syscall(SYS_memfd_create, PROFPIPE_CHANNEL_NAME,
					 PROFPIPE_MFD_CLOEXEC_AND_SEALING);
	int descriptor = -1;
	/* It must not take the place of a standard stream that happens to be closed. */
	if (!profpipe_syscall(SYS_ftruncate, file, sizeof(struct profpipe_channel)) &&
	    !fcntl(file, PROFPIPE_F_ADD_SEALS, PROFPIPE_SEAL_SIZE))
		descriptor = fcntl(file, PROFPIPE_F_DUPFD_CLOEXEC, 3);
	profpipe_syscall(SYS_close, file);
	return descriptor;
}

/* Slots are out of reach until they are needed, or mlockall() would fill them all. */
static inline int profpipe_reach(struct profpipe_channel *channel, size_t slot_count)
{
	size_t size = offsetof(struct profpipe_channel, slots) +
		      slot_count * sizeof(struct profpipe_slot);

	return !mprotect(channel, size, PROT_READ | PROT_WRITE);
}

static inline void profpipe_open(struct profpipe_process *process)
{
	const size_t size = sizeof(struct profpipe_channel);
	int descriptor = profpipe_create_file();
	void *memory = mmap(NULL, size, PROT_NONE, MAP_SHARED, descriptor, 0);
	struct profpipe_channel *channel = (struct profpipe_channel *)memory;
	struct stat status;

	if (memory == MAP_FAILED || !profpipe_reach(channel, 0) || fstat(descriptor, &status)) {
		profpipe_syscall(SYS_close, descriptor);
		return;
	}
	profpipe_syscall(SYS_madvise, memory, size, PROFPIPE_MADV_DONTDUMP);
	channel->version = PROFPIPE_CHANNEL_VERSION;
	channel->pid = (int32_t)profpipe_syscall(SYS_getpid);
	__atomic_store_n(&channel->magic, PROFPIPE_MAGIC, __ATOMIC_RELEASE);
	process->channel = channel;
	process->descriptor = descriptor;
	process->inode = status.st_ino;
	profpipe_accept_invitation(process);
}

/* The program may have closed the descriptor, and have a file of its own under that number. */
static inline void profpipe_close(const struct profpipe_process *process)
{
	struct stat status;

	if (process->channel && !fstat(process->descriptor, &status) &&
	    status.st_ino == process->inode && status.st_size == sizeof(*process->channel))
		profpipe_syscall(SYS_close, process->descriptor);
}

static inline void profpipe_at_thread_end(void *is_taken)
{
	struct profpipe_thread *thread = &profpipe1_thread;

	if (!thread->slot)
		return;
	thread->labels.record.size = 0;
	profpipe_publish(thread);
	thread->slot = NULL;
	__atomic_clear((char *)is_taken, __ATOMIC_RELEASE);
}

/* A child gets a channel of its own, and keeps the labels of the thread that forked. */
static inline void profpipe_at_fork(void)
{
	const pthread_mutex_t unlocked = PTHREAD_MUTEX_INITIALIZER;
	struct profpipe_process *process = &profpipe1_process;
	struct profpipe_thread *thread = &profpipe1_thread;
	int saved_errno = errno;

	profpipe_close(process);
	if (process->channel) {
		if (process->channel->invitation.address[0])
			process->inherited = process->channel->invitation;
		munmap(process->channel, sizeof(*process->channel));
	}
	profpipe1_lock = unlocked;
	process->channel = NULL;
	thread->slot = NULL;
	process->has_tried = thread->has_tried = 0;
	memset(process->is_taken, 0, sizeof(process->is_taken));
	if (thread->labels.record.size)
		profpipe1_join();
	errno = saved_errno;
}

/* Runs on dlclose() too, after which no thread may end in this code. */
static inline void profpipe_at_exit(void)
{
	pthread_key_delete(profpipe1_process.thread_end);
	profpipe_close(&profpipe1_process);
}

static inline void profpipe_set_hooks(void)
{
	if (pthread_key_create(&profpipe1_process.thread_end, profpipe_at_thread_end) ||
	    atexit(profpipe_at_exit) || pthread_atfork(NULL, NULL, profpipe_at_fork))
		profpipe1_process.has_tried = 1;
}

static inline struct profpipe_slot *profpipe_take_slot(struct profpipe_process *process)
{
	struct profpipe_channel *channel = process->channel;

	for (uint32_t i = 0; channel && i < PROFPIPE_MAX_SLOTS; i++) {
		if (__atomic_test_and_set(&process->is_taken[i], __ATOMIC_ACQUIRE))
			continue;
		if (!profpipe_reach(channel, i + 1))
			return NULL;
		if (i >= channel->slot_count)
			__atomic_store_n(&channel->slot_count, i + 1, __ATOMIC_RELEASE);
		pthread_setspecific(process->thread_end, &process->is_taken[i]);
		return &channel->slots[i];
	}
	return NULL;
}

/* Gives the thread a slot, and before that the process a channel. Each is tried once. */
PROFPIPE_ONE void profpipe1_join(void)
{
	struct profpipe_process *process = &profpipe1_process;
	struct profpipe_thread *thread = &profpipe1_thread;
	int saved_errno = errno;

	if (thread->has_tried)
		return;
	thread->has_tried = 1;
	pthread_once(&profpipe1_once, profpipe_set_hooks);
	pthread_mutex_lock(&profpipe1_lock);
	if (!process->has_tried)
		profpipe_open(process);
	process->has_tried = 1;
	thread->slot = profpipe_take_slot(process);
	pthread_mutex_unlock(&profpipe1_lock);
	thread->labels.record.tid = (int32_t)profpipe_syscall(SYS_gettid);
	if (thread->slot)
		profpipe_publish(thread);
	errno = saved_errno;
}

static inline void profpipe_changed(struct profpipe_thread *thread)
{
	if (thread->slot)
		profpipe_publish(thread);
	else
		profpipe1_join();
}

/* Removes the last entry that has the key. */
static inline void profpipe_remove(struct profpipe_labels *labels, const char *key)
{
	char *end = labels->text + labels->record.size;
	char *found = end;
	char *after = end;

	for (char *entry = labels->text, *next; entry < end; entry = next) {
		next = entry + strlen(entry) + 1;
		next += strlen(next) + 1;
		if (!strcmp(entry, key)) {
			found = entry;
			after = next;
		}
	}
	memmove(found, after, (size_t)(end - after));
	labels->record.size -= (uint32_t)(after - found);
}

/* Returns 0 if there is no room. */
static inline int profpipe_add(struct profpipe_labels *labels, const char *key, const char *value)
{
	char *end = labels->text + labels->record.size;
	size_t key_size = strlen(key) + 1;
	size_t value_size = strlen(value) + 1;

	if (key_size + value_size > sizeof(labels->text) - labels->record.size)
		return 0;
	memcpy(end, key, key_size);
	memcpy(end + key_size, value, value_size);
	labels->record.size += (uint32_t)(key_size + value_size);
	return 1;
}

static inline void profpipe_label(const char *key, const char *value)
{
	struct profpipe_thread *thread = &profpipe1_thread;

	if (!key || !*key)
		return;
	profpipe_remove(&thread->labels, key);
	if (value)
		profpipe_add(&thread->labels, key, value);
	profpipe_changed(thread);
}

static inline void profpipe_region_begin(const char *name)
{
	struct profpipe_thread *thread = &profpipe1_thread;

	if (thread->regions_left_out || !profpipe_add(&thread->labels, "", name ? name : ""))
		thread->regions_left_out++;
	profpipe_changed(thread);
}

static inline void profpipe_region_end(void)
{
	struct profpipe_thread *thread = &profpipe1_thread;

	if (thread->regions_left_out)
		thread->regions_left_out--;
	else
		profpipe_remove(&thread->labels, "");
	profpipe_changed(thread);
}

#ifdef __cplusplus
}
#endif
#pragma GCC diagnostic pop

#endif
#endif
