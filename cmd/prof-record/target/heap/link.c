#include "prof-record/target/heap/link.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "prof-record/target/heap/kernel.h"

/* A wait looks this often whether the recorder has been killed or stopped. */
#define WAIT_SLICE (10 * MILLISECOND)

/* The recorder is woken when the ring gets this full, and samples may fill it up to the second. */
enum { WAKING_LEVEL = HEAP_RING_SIZE / 2, SAMPLE_LEVEL = HEAP_RING_SIZE / 4 * 3 };

/* This program's ring, or else its nearest ancestor's. A fork passes on only the first page. */
static struct heap_ring *_Atomic nearest_ring;

void link_tell_unseen(enum heap_obstacle obstacle, const char *name)
{
	struct heap_ring *ring = nearest_ring;

	if (ring && !ring->unseen[obstacle][0])
		memcpy(ring->unseen[obstacle], name, strnlen(name, sizeof(*ring->unseen)));
}

/*
 * Sends a message, with the descriptor `file` unless that is -1, and returns errno or 0. No socket
 * is kept, since a program may count its descriptors, or close them all.
 */
static int send_message(const struct heap_request *request, int file)
{
	struct sockaddr_un address = { AF_UNIX, "\0" PROFPIPE_CHANNEL_NAME };
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(file))];
	} rights = { { .cmsg_len = CMSG_LEN(sizeof(file)),
		       .cmsg_level = SOL_SOCKET,
		       .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = {
		.msg_name = &address,
		.msg_namelen = sizeof(address),
		.msg_iov =
			&(struct iovec){ (void *)request->invitation.secret, PROFPIPE_TOKEN_SIZE },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = file < 0 ? 0 : sizeof(rights),
	};
	long sender =
		KERNEL_CALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (sender < 0)
		return errno;
	memcpy(address.sun_path + sizeof(PROFPIPE_CHANNEL_NAME), request->invitation.address,
	       PROFPIPE_TOKEN_SIZE);
	memcpy(CMSG_DATA(&rights.header), &file, sizeof(file));

	int code = KERNEL_CALL(SYS_sendmsg, sender, &message, MSG_NOSIGNAL) < 0 ? errno : 0;

	syscall(SYS_close, sender);
	return code;
}

static void wake_recorder(const struct link *link)
{
	if (send_message(&link->request, -1) != ECONNREFUSED)
		return;
	/* A recorder that lives to read this is in another network namespace. */
	link_tell_unseen(HEAP_UNREACHABLE, program_invocation_short_name);
	link->ring->is_closed = true;
}

/* The recorder is stopped, or there is no descriptor left with which to wake it. */
static bool is_beyond_waking(int32_t pid)
{
	char text[64];

	snprintf(text, sizeof(text), "/proc/%d/stat", pid);

	long file = KERNEL_CALL(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);

	if (file < 0)
		return errno == EMFILE;

	long size = KERNEL_CALL(SYS_read, file, text, sizeof(text));

	syscall(SYS_close, file);
	return size > 0 && memmem(text, (size_t)size, ") T ", strlen(") T "));
}

/* Whether a wait that began at `start` may go on. */
static bool has_patience(const struct heap_request *request, int64_t start)
{
	int64_t waited = clock_now() - start;

	return waited < WAIT_SLICE || (waited < request->patience_ms * MILLISECOND &&
				       !is_beyond_waking(request->recorder));
}

bool link_await(const struct link *link, uint32_t position)
{
	struct heap_ring *ring = link->ring;
	int64_t start = clock_now();

	for (uint32_t tail; (int32_t)((tail = ring->tail) - position) < 0;) {
		wake_recorder(link);
		if (ring->is_closed || ring->is_stalled || kernel_is_forbidden ||
		    !has_patience(&link->request, start)) {
			ring->is_stalled = true;
			ring->timeouts++;
			return false;
		}
		KERNEL_CALL(SYS_futex, &ring->tail, FUTEX_WAIT, tail,
			    &(struct timespec){ 0, WAIT_SLICE });
	}
	return true;
}

void *link_reserve(struct link *link, enum heap_record_type type, uint32_t size)
{
	struct heap_ring *ring = link->ring;
	uint32_t level = type == HEAP_FORGET ? HEAP_RING_SIZE :
			 type == HEAP_FREE   ? HEAP_RING_SIZE - size :
					       SAMPLE_LEVEL;

	if (ring->head + size - ring->tail > level && !link_await(link, ring->head + size - level))
		return NULL;
	return &ring->records[ring->head % HEAP_RING_SIZE];
}

uint32_t link_commit(struct link *link, struct heap_record *record)
{
	struct heap_ring *ring = link->ring;
	uint32_t size = record->size;
	uint32_t head = ring->head;
	uint32_t level = head - ring->tail;

	record->time = clock_now();
	record->unreported = ring->unreported;
	atomic_store_explicit(&ring->head, head + size, memory_order_release);
	if (level < WAKING_LEVEL && level + size >= WAKING_LEVEL)
		wake_recorder(link);
	return head + size;
}

bool link_write(struct link *link, struct heap_record record)
{
	struct heap_record *place = link_reserve(link, record.type, sizeof(record));

	if (!place)
		return false;
	record.size = sizeof(record);
	*place = record;
	link_commit(link, place);
	return true;
}

void link_sync(struct link *link)
{
	if (link_write(link, (struct heap_record){ .type = HEAP_SYNC }))
		link_await(link, link->ring->head);
	link->synced = link->ring->head;
}

/* A file that grows past the program's limit would raise SIGXFSZ. */
static bool map_ring(struct link *link, int file)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(struct heap_ring) ||
	    KERNEL_CALL(SYS_ftruncate, file, sizeof(struct heap_ring)) ||
	    KERNEL_CALL(SYS_fcntl, file, F_ADD_SEALS, F_SEAL_SHRINK))
		return false;

	struct heap_ring *ring = kernel_map(link->ring, sizeof(*ring), file, MADV_DONTFORK);

	if (!ring)
		return false;
	link->ring = ring;
	return true;
}

/* The socket holds only a few messages. */
static bool hand_over(const struct heap_request *request, int file)
{
	int64_t start = clock_now();
	int code;

	while ((code = send_message(request, file)) == EAGAIN && has_patience(request, start))
		KERNEL_CALL(SYS_nanosleep, &(struct timespec){ 0, MILLISECOND }, NULL);
	return !code;
}

bool link_open(struct link *link, const struct heap_request *request)
{
	int file =
		(int)KERNEL_CALL(SYS_memfd_create, HEAP_RING_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	link->request = *request;
	link->synced = 0;
	link->is_open = file >= 0 && map_ring(link, file) && hand_over(&link->request, file);
	if (file >= 0)
		syscall(SYS_close, file);
	if (!link->is_open) {
		link_tell_unseen(kernel_is_forbidden ? HEAP_FILTERED : HEAP_UNREACHABLE,
				 program_invocation_short_name);
		link_close(link);
	} else if (KERNEL_CALL(SYS_madvise, link->ring, 1L, MADV_DOFORK) == 0) {
		nearest_ring = link->ring;
	}
	return link->is_open;
}

void link_close(struct link *link)
{
	link->is_open = false;
	if (nearest_ring == link->ring)
		nearest_ring = NULL;
	if (link->ring && kernel_map(link->ring, sizeof(*link->ring), -1, MADV_DONTFORK))
		link->ring->is_closed = true;
}
