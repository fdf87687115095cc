/* How the recorder comes by channels: they are handed to it, or it finds them in /proc. */
#pragma once

#include "host/procfs.h"
#include "prof-record/sources/channel/reader.h"

/* A socket, which does not block, for those who accept the invitation. */
MUST_CHECK struct error *discovery_listen(const struct profpipe_invitation *invitation,
					  int *listening);

/*
 * Takes one message, or returns 0 if there is none. If it came from an invited process, returns its
 * pid and sets a `descriptor` that the caller closes. Otherwise it returns -1.
 */
int32_t discovery_receive(int listening, const struct profpipe_invitation *invitation,
			  int *descriptor);

/* Replaces `descriptors` with new ones for what look like a thread's channels, and counts them. */
size_t discovery_search(int32_t tid, struct id_list *descriptors);

/* Maps `size` bytes of a target's file; NULL unless it has them, and cannot shrink. */
void *discovery_map_file(int descriptor, size_t size);

/*
 * Maps a channel; NULL unless it is one, of a size that cannot change, and of a known version.
 * `version` is set to the one that it claims, or 0.
 */
struct profpipe_channel *discovery_map(int descriptor, uint32_t *version);

/* Maps a channel that no process writes to, in place of one whose contents are on a tape. */
struct profpipe_channel *discovery_map_blank(void);

/* How far the monotonic clock of the process is ahead of the recorder's. */
int64_t discovery_clock_offset(struct host *host, int32_t pid);
