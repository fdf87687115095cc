/* Answers for the addresses of any number of binaries, in bounded memory. */
#pragma once

#include "base/arena.h"
#include "symbols/place.h"
#include "symbols/search.h"

struct question {
	struct binary_identity binary;
	const uint64_t *addresses; /* link-time; in rising order they are found fastest */
	size_t count;
};

struct answer {
	struct location *locations; /* one for each address */
	bool has_dwarf;
	const char *problem; /* why the answer is poorer than it might be, or NULL */
	struct arena arena;
};

void answer_deinit(struct answer *answer);

struct symbolizer;

/* `paths` must outlive the symbolizer. */
struct symbolizer *symbolizer_create(const struct search_paths *paths);

void symbolizer_destroy(struct symbolizer *symbolizer);
DEFINE_AUTO(symbolizer);

/* Fills a zeroed `answer`, which is valid until the next question. */
void symbolizer_ask(struct symbolizer *symbolizer, const struct question *question,
		    struct answer *answer);
