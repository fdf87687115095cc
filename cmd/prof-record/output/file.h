/* A sink that never waits: a thread of its own passes the bytes on as fast as they are taken. */
#pragma once

#include <stdbool.h>

#include "base/output.h"

enum { MAX_UNWRITTEN_SIZE = 16 << 20 };

struct async_file;

/* `destination` must outlive the file. */
MUST_CHECK struct error *async_file_create(struct sink *destination, struct async_file **result);

/* Waits for the thread, which first writes what is left. */
void async_file_destroy(struct async_file *file);

/* Writing to it gives the error of an earlier write, if one has failed. */
struct sink *async_file_sink(struct async_file *file);

/* Whether more than MAX_UNWRITTEN_SIZE bytes are waiting. It takes more all the same. */
bool async_file_is_full(const struct async_file *file);

/* Waits until everything has been written. */
MUST_CHECK struct error *async_file_drain(struct async_file *file);
