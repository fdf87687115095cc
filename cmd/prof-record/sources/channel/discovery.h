/* How the recorder comes by channels: they are handed to it, or it finds them in /proc. */
#pragma once

#include "host/procfs.h"
#include "prof-record/sources/channel/reader.h"

/* A socket, which does not block, for those who accept the invitation. */
MUST_CHECK struct error *discovery_listen(const struct profpipe_invitation *invitation,
					  int *listening);

/*
 * Takes one message; false if there is none. If it came from an invited process, sets that `pid`
 * and a `descriptor` that the caller closes. Otherwise `descriptor` is -1.
 */
bool discovery_receive(int listening, const struct profpipe_invitation *invitation, int32_t *pid,
		       int *descriptor);

/* Replaces `descriptors` with new ones for what look like the process's channels. */
void discovery_search(int32_t pid, struct id_list *descriptors);

/*
 * Maps a channel; NULL unless it is one, of a size that cannot change, and of a known version.
 * `version` is set to the one that it claims, or 0.
 */
struct profpipe_channel *discovery_map(int descriptor, uint32_t *version);

/* How far the monotonic clock of the process is ahead of the recorder's. */
int64_t discovery_clock_offset(int32_t pid);
