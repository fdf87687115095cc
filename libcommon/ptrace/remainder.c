#include "ptrace/remainder.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#ifndef STATX_TYPE /* as in musl */
#include <linux/stat.h>
#endif

#include "host/live.h"
#include "host/procfs.h"

/* The kernel moves no more than this in one call. */
#define MAX_RW_COUNT ((uint64_t)(INT_MAX & -getpagesize()))

enum { NONE = -1 };

enum buffers { BUFFERS_NONE, BUFFERS_ONE, BUFFERS_IOVEC, BUFFERS_MSGHDR };

/* When a call is short only because of a signal, and would otherwise go on. */
enum condition {
	ALWAYS,
	UNLESS_TO_PIPE,	   /* which takes only as much as it has room for */
	IF_MEMORY_DEVICE,  /* such as /dev/zero and /dev/urandom */
	IF_WAITALL_STREAM, /* MSG_WAITALL does not join datagrams */
};

/* The small numbers are the places of arguments. */
static const struct transfer {
	int number;
	int remainder_number; /* takes one buffer, and has its other arguments in the same places */
	enum buffers buffers;
	enum condition condition;
	int descriptor, address, size;
} transfers[] = {
	{ SYS_write, SYS_write, BUFFERS_ONE, ALWAYS, 0, 1, 2 },
	{ SYS_writev, SYS_write, BUFFERS_IOVEC, ALWAYS, 0, 1, 2 },
	{ SYS_pwritev2, SYS_write, BUFFERS_IOVEC, ALWAYS, 0, 1, 2 },
	{ SYS_sendto, SYS_sendto, BUFFERS_ONE, ALWAYS, 0, 1, 2 },
	{ SYS_sendmsg, SYS_sendto, BUFFERS_MSGHDR, ALWAYS, 0, 1, 2 },
	{ SYS_recvfrom, SYS_recvfrom, BUFFERS_ONE, IF_WAITALL_STREAM, 0, 1, 2 },
	{ SYS_recvmsg, SYS_recvfrom, BUFFERS_MSGHDR, IF_WAITALL_STREAM, 0, 1, 2 },
	{ SYS_read, SYS_read, BUFFERS_ONE, IF_MEMORY_DEVICE, 0, 1, 2 },
	{ SYS_readv, SYS_read, BUFFERS_IOVEC, IF_MEMORY_DEVICE, 0, 1, 2 },
	{ SYS_pread64, SYS_pread64, BUFFERS_ONE, IF_MEMORY_DEVICE, 0, 1, 2 },
	{ SYS_getrandom, SYS_getrandom, BUFFERS_ONE, ALWAYS, NONE, 0, 1 },
	{ SYS_sendfile, SYS_sendfile, BUFFERS_NONE, UNLESS_TO_PIPE, 0, NONE, 3 },
	{ SYS_splice, SYS_splice, BUFFERS_NONE, UNLESS_TO_PIPE, 2, NONE, 4 },
	{ SYS_copy_file_range, SYS_copy_file_range, BUFFERS_NONE, ALWAYS, 2, NONE, 4 },
};

static bool read_target(int32_t tid, uint64_t address, void *bytes, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
	struct iovec there = { (void *)(uintptr_t)address, size };

	return process_vm_readv(tid, &(struct iovec){ bytes, size }, 1, &there, 1, 0) ==
	       (ssize_t)size;
}

/* Replaces the list that `arguments` name by the buffer in which byte number `*done` lies. */
static bool choose_buffer(int32_t tid, uint64_t *arguments, uint64_t *done)
{
	struct iovec buffers[IOV_MAX];
	size_t count = (unsigned)arguments[2];
	size_t i = 0;

	if (count > IOV_MAX || !read_target(tid, arguments[1], buffers, count * sizeof(*buffers)))
		return false;
	while (i < count && *done >= buffers[i].iov_len)
		*done -= buffers[i++].iov_len;
	if (i == count)
		return false;
	arguments[1] = (uintptr_t)buffers[i].iov_base;
	arguments[2] = buffers[i].iov_len;
	return true;
}

/* Moves the list and the flags of a message to the places that sendto() and recvfrom() use. */
static bool open_message(int32_t tid, struct finished_syscall *call)
{
	struct msghdr message;
	uint64_t *arguments = call->arguments;

	/* Ancillary data goes out with the first byte, but may come in with any. */
	if (!read_target(tid, arguments[1], &message, sizeof(message)) ||
	    (call->number == SYS_recvfrom && message.msg_control))
		return false;
	arguments[3] = arguments[2];
	arguments[1] = (uintptr_t)message.msg_iov;
	arguments[2] = (uint64_t)message.msg_iovlen;
	return true;
}

static bool is_stream_socket(int32_t tid, const char *path, uint64_t inode)
{
	char protocol[32] = "";
	SCOPED(buffer) sockets = { 0 };
	AUTO_FREE char *connected_stream = text_format(" 0001 03 %5llu", (unsigned long long)inode);

	getxattr(path, "system.sockprotoname", protocol, sizeof(protocol) - 1);
	if (strcmp(protocol, "UNIX") != 0)
		return strstr(protocol, "TCP") || strstr(protocol, "STREAM");

	/* Before Linux 5.15, all types of these had the one name. */
	procfs_read(live_host(), &sockets, "/proc/%d/net/unix", tid);
	return strstr(buffer_text(&sockets), connected_stream);
}

static bool would_go_on(int32_t tid, const struct transfer *transfer, struct remainder *remainder)
{
	const uint64_t *arguments = remainder->call.arguments;

	if (transfer->descriptor == NONE)
		return true;

	AUTO_FREE char *path =
		text_format("/proc/%d/fd/%d", tid, (int)arguments[transfer->descriptor]);
	struct statx file;

	/* Do not ask a file server, which may be the thread that is stopped. */
	if (syscall(SYS_statx, AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) !=
	    0)
		return transfer->condition == ALWAYS;
	remainder->is_on_socket = S_ISSOCK(file.stx_mode);
	switch (transfer->condition) {
	case UNLESS_TO_PIPE:
		return !S_ISFIFO(file.stx_mode);
	case IF_MEMORY_DEVICE: /* but not /dev/kmsg, which is number 11 and gives one record */
		return S_ISCHR(file.stx_mode) && file.stx_rdev_major == MEM_MAJOR &&
		       file.stx_rdev_minor < 11;
	case IF_WAITALL_STREAM:
		return (arguments[3] & (MSG_WAITALL | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)) ==
			       MSG_WAITALL &&
		       is_stream_socket(tid, path, file.stx_ino);
	default:
		return true;
	}
}

/* Sets the arguments that do not locate the bytes. Returns false if none would do. */
static bool adjust_options(const struct transfer *transfer, uint64_t *arguments)
{
	switch (transfer->remainder_number) {
	case SYS_sendto:
	case SYS_recvfrom:
		/* The connection stands by now. MSG_ZEROCOPY would report one call too many. */
		arguments[3] &= ~(uint64_t)MSG_FASTOPEN;
		arguments[4] = arguments[5] = 0;
		return !(arguments[3] & MSG_ZEROCOPY);
	case SYS_splice:
		/* splice(2) does not block after a partial transfer, so its remainder must not. */
		arguments[5] |= SPLICE_F_NONBLOCK;
		return true;
	default:
		return transfer->number != SYS_pwritev2 ||
		       ((int64_t)arguments[3] == -1 && !(int)arguments[5]);
	}
}

bool remainder_find(int32_t tid, const struct finished_syscall *call, struct remainder *remainder)
{
	const struct transfer *transfer = transfers;
	uint64_t *arguments = remainder->call.arguments;
	uint64_t done = (uint64_t)call->result;

	while (transfer->number != call->number)
		if (++transfer == transfers + COUNT_OF(transfers))
			return false;
	*remainder = (struct remainder){ .call = *call };
	remainder->call.number = transfer->remainder_number;
	if (call->result <= 0 || done >= MAX_RW_COUNT ||
	    (transfer->buffers == BUFFERS_MSGHDR && !open_message(tid, &remainder->call)) ||
	    (transfer->buffers >= BUFFERS_IOVEC && !choose_buffer(tid, arguments, &done)) ||
	    done >= arguments[transfer->size])
		return false;
	remainder->size =
		MIN(arguments[transfer->size] - done, MAX_RW_COUNT - (uint64_t)call->result);
	arguments[transfer->size] = remainder->size;
	if (transfer->buffers != BUFFERS_NONE)
		arguments[transfer->address] += done;
	return adjust_options(transfer, arguments) && would_go_on(tid, transfer, remainder);
}
