/* The labels of samples: the labels and regions that a thread has set itself, and its container. */
#pragma once

#include "base/buffer.h"
#include "observation/observation.h"
#include "stream/catalog.h"

/* What one channel has said of a thread. Each library in a process may have its own channel. */
struct label_log;

/* Takes a LABELS into the list that begins at `*first`. */
void label_logs_update(struct label_log **first, const struct observed_labels *labels);
void label_logs_clear(struct label_log **first);

/* Puts the labels of one sample together. A zeroed one is ready. */
struct label_draft {
	LIST_OF(struct label) labels; /* begin with the recorder's own, which the caller adds */
	struct buffer text;
	struct buffer path;
	struct catalog catalog;
};

void label_draft_deinit(struct label_draft *draft);

/* Adds those that the logs have at `time`. Returns whether that lies inside a region. */
bool label_draft_add_logs(struct label_draft *draft, struct label_log *logs, int64_t time);

/* Empties the draft. The set, which may be NULL, is valid until the next call. */
const struct label_set *label_draft_finish(struct label_draft *draft);

/*
 * The container that a cgroup's path belongs to, as the manager lists it, or NULL: the first 12
 * digits of an id of Docker, Podman, containerd or CRI-O, or the name that LXC or nspawn has.
 */
const char *container_of_cgroup(const char *path, struct catalog *catalog);
