#include "prof-record/sources/ptrace/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "host/live.h"
#include "host/procfs.h"

enum { PIECE_SIZE = 64 << 10, PIECES_A_TURN = 16, PIDFD_GETFD = 438 };

static struct iovec remote_range(uint64_t address, uint64_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the target's */
	return (struct iovec){ (void *)(uintptr_t)address, size };
}

static bool read_target(int32_t tid, struct iovec there, void *bytes)
{
	struct iovec here = { bytes, there.iov_len };

	return process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)there.iov_len;
}

/* The bytes that come next in the target's buffers; none if the call has moved them all. */
static struct iovec find_next_piece(const struct transfer *transfer)
{
	const struct finished_syscall *call = &transfer->call;
	struct iovec buffers[IOV_MAX] = { remote_range(call->arguments[1], call->arguments[2]) };
	struct msghdr list = { .msg_iov = buffers[0].iov_base, .msg_iovlen = 1 };
	uint64_t done = (uint64_t)call->result;

	if (call->number == SYS_writev)
		list.msg_iovlen = (unsigned)call->arguments[2];
	if (call->number == SYS_sendmsg &&
	    !read_target(transfer->tid, remote_range(call->arguments[1], sizeof(list)), &list))
		return (struct iovec){ 0 };
	if ((call->number == SYS_writev || call->number == SYS_sendmsg) &&
	    (list.msg_iovlen > IOV_MAX ||
	     !read_target(transfer->tid,
			  (struct iovec){ list.msg_iov, list.msg_iovlen * sizeof(*buffers) },
			  buffers)))
		return (struct iovec){ 0 };

	for (size_t i = 0; i < list.msg_iovlen; done -= buffers[i++].iov_len)
		if (done < buffers[i].iov_len)
			return remote_range((uintptr_t)buffers[i].iov_base + done,
					    LESSER(buffers[i].iov_len - done, PIECE_SIZE));
	return (struct iovec){ 0 };
}

static bool is_blocking(int32_t tid, int descriptor)
{
	SCOPED(buffer) text = { 0 };

	procfs_read(live_host(), &text, "/proc/%d/fdinfo/%d", tid, descriptor);
	const char *flags = strstr(buffer_text(&text), "flags:");

	return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* Opening a pipe again gives a description of its own, which may be made non-blocking. */
static int borrow_descriptor(struct transfer *transfer, int theirs)
{
	AUTO_FREE char *path = text_format("/proc/%d/fd/%d", transfer->tid, theirs);
	struct stat file;

	if (stat(path, &file) != 0 || !is_blocking(transfer->tid, theirs))
		return -1;
	if (S_ISFIFO(file.st_mode))
		return open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	transfer->is_socket = S_ISSOCK(file.st_mode);
	if (!transfer->is_socket)
		return -1;

	AUTO_CLOSE int process =
		procfs_open_process((int32_t)procfs_read_field(live_host(), transfer->tid, "Tgid"));
	AUTO_CLOSE int socket = (int)syscall(PIDFD_GETFD, process, theirs, 0);
	int type = 0;

	getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	return type == SOCK_STREAM ? fcntl(socket, F_DUPFD_CLOEXEC, 0) : -1;
}

bool transfer_open(struct transfer *transfer, int32_t tid, const struct finished_syscall *call)
{
	bool takes_flags = call->number == SYS_sendto || call->number == SYS_sendmsg ||
			   call->number == SYS_recvfrom;
	uint64_t flags = takes_flags ? call->arguments[call->number == SYS_sendmsg ? 2 : 3] : 0;

	*transfer = (struct transfer){ tid, -1, false, call->number == SYS_recvfrom, *call };
	if (call->result <= 0 ||
	    !(takes_flags || call->number == SYS_write || call->number == SYS_writev) ||
	    (flags & ~(uint64_t)(MSG_NOSIGNAL | MSG_MORE)) !=
		    (transfer->receives ? MSG_WAITALL : 0) ||
	    !find_next_piece(transfer).iov_len)
		return false;
	transfer->descriptor = borrow_descriptor(transfer, (int)call->arguments[0]);
	return transfer->descriptor >= 0;
}

static ssize_t move_piece(const struct transfer *transfer, struct iovec piece)
{
	uint8_t bytes[PIECE_SIZE];

	if (transfer->receives) {
		ssize_t size = recv(transfer->descriptor, bytes, piece.iov_len, MSG_DONTWAIT);

		piece.iov_len = (size_t)size;
		return size <= 0 ? size :
				   process_vm_writev(transfer->tid,
						     &(struct iovec){ bytes, piece.iov_len }, 1,
						     &piece, 1, 0);
	}
	if (!read_target(transfer->tid, piece, bytes))
		return 0;
	return transfer->is_socket ? send(transfer->descriptor, bytes, piece.iov_len,
					  MSG_DONTWAIT | MSG_NOSIGNAL) :
				     write(transfer->descriptor, bytes, piece.iov_len);
}

bool transfer_continue(struct transfer *transfer)
{
	for (int i = 0; i < PIECES_A_TURN; i++) {
		struct iovec piece = find_next_piece(transfer);
		ssize_t size = piece.iov_len ? move_piece(transfer, piece) : 0;

		if (size <= 0)
			return size < 0 && errno == EAGAIN;
		transfer->call.result += size;
		if (!ptrace_set_result(transfer->tid, transfer->call.result))
			return false;
	}
	return true;
}
