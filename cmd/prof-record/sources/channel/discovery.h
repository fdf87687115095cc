/* How the recorder comes by shared memory: a target hands it over, or it is found in /proc. */
#pragma once

#include "base/clock.h"
#include "prof-record/host/targets.h"
#include "prof-record/sources/channel/reader.h"

#define SEARCH_INTERVAL (100 * MILLISECOND)

/* The targets and their descendants, which are searched again and again. */
struct process_search {
	struct host *host;
	struct id_list pids; /* as of the last search */
	struct table listed; /* every process, likewise */
	int64_t next;	     /* when another is due */
};

void process_search_init(struct process_search *search, const struct targets *targets);
void process_search_deinit(struct process_search *search);

/* Calls `visit` for each live one. Searches take one part in `parts` of the time. */
void process_search_run(struct process_search *search, int parts,
			void (*visit)(void *context, int32_t pid), void *context);

/* A socket, which does not block, for those who accept the invitation. */
MUST_CHECK struct error *discovery_listen(const struct profpipe_invitation *invitation,
					  int *listening);

/* Whether the recorder that has issued the invitation is still recording. */
bool discovery_has_listener(const struct profpipe_invitation *invitation);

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

/* How far the monotonic clock of the process is ahead of the recorder's. */
int64_t discovery_clock_offset(struct host *host, int32_t pid);
