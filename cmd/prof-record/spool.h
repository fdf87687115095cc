/* A sink that never waits: a thread of its own passes the bytes on as fast as they are taken. */
#pragma once

#include <stdbool.h>

#include "base/output.h"

enum { SPOOL_LIMIT = 16 << 20 };

struct spool;

/* `destination` must outlive the spool. */
MUST_CHECK struct error *spool_create(struct sink *destination, struct spool **result);

/* Waits for the thread, which first writes what is left. */
void spool_destroy(struct spool *spool);
DEFINE_AUTO(spool);

/* Writing to it gives the error of an earlier write, if one has failed. */
struct sink *spool_sink(struct spool *spool);

/* Whether more than SPOOL_LIMIT bytes are waiting. It takes more all the same. */
bool spool_is_full(const struct spool *spool);

/* Waits until everything has been written. */
MUST_CHECK struct error *spool_drain(struct spool *spool);
