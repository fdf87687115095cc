/*
 * Answers for the addresses of any number of binaries, in bounded memory.
 *
 * Files are read by worker processes. libdwarf can crash on a damaged one, and any can be too large
 * for memory; that must cost one module's names, and never the stream.
 */
#pragma once

#include "protocol.h"

struct symbolizer;

/* `paths` must outlive the symbolizer. */
struct symbolizer *symbolizer_create(const struct search_paths *paths, bool uses_cache);

/* Waits while the workers save what they have found. */
void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTO(symbolizer);

/* Fills a zeroed reply for each request. Different binaries are read at the same time. */
void symbolizer_look_up(struct symbolizer *symbolizer, const struct lookup_request *requests,
			struct lookup_reply *replies, size_t count);
