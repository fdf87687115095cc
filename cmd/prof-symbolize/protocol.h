/* The requests that the symbolizer sends its worker, the replies, and their form on the socket. */
#pragma once

#include "base/arena.h"
#include "symbols/resolver.h"

struct lookup_request {
	struct binary_identity binary;
	size_t binary_number; /* the symbolizer sets it, alike in requests about the same file */
	/* Addresses in it are run-time ones, all others link-time. A recording has none. */
	struct file_mapping mapping;
	const uint64_t *addresses; /* in rising order they are found fastest */
	size_t count;
	enum naming naming; /* the same in all requests; addr2line has no use for linkage names */
	enum resolver_sources sources;
};

struct lookup_reply {
	struct source_location *locations; /* one for each address */
	bool has_lines;
	const char *problem; /* why the answer is poorer than it might be, or NULL */
	struct arena arena;  /* holds all that the answer does not borrow */
};

void lookup_reply_deinit(struct lookup_reply *reply);

/*
 * These return false if the other side has gone. What is received belongs to the arena. A reply
 * is sent while it is being found, since that of a C++ program can run to many megabytes.
 */
bool request_send(int socket, const struct lookup_request *request);
bool request_receive(int socket, struct arena *arena, struct lookup_request *request);
bool reply_send(int socket, struct resolver *resolver, const struct lookup_request *request);
bool reply_receive(int socket, size_t count, struct lookup_reply *reply);
