/* What the symbolizer asks its worker and is answered, and how both cross the socket. */
#pragma once

#include "base/arena.h"
#include "symbols/resolver.h"

struct question {
	struct binary_identity binary;
	const uint64_t *addresses; /* link-time; in rising order they are found fastest */
	size_t count;
	bool wants_linkage_names;
	enum resolver_sources sources;
};

struct answer {
	struct location *locations; /* one for each address */
	bool has_dwarf;
	const char *problem; /* why the answer is poorer than it might be, or NULL */
	struct arena arena;  /* holds all that the answer does not borrow */
};

void answer_deinit(struct answer *answer);

/* Equal for questions about the same file. */
uint64_t question_subject(const struct question *question);

/*
 * These return false if the other side has gone. What is received belongs to the arena. An answer
 * is sent while it is being found, since that of a C++ program can run to many megabytes.
 */
bool question_send(int socket, const struct question *question);
bool question_receive(int socket, struct arena *arena, struct question *question);
bool answer_send(int socket, struct resolver *resolver, const struct question *question);
bool answer_receive(int socket, size_t count, struct answer *answer);
