#include "symbolizer.h"

#include <stdlib.h>

#include "base/hash.h"
#include "symbols/resolver.h"

enum { MAX_OPEN_BINARIES = 64 };

struct open_binary {
	uint64_t key;
	struct resolver *resolver;
};

struct symbolizer {
	const struct search_paths *paths;
	struct open_binary open[MAX_OPEN_BINARIES]; /* the latest used comes first */
};

void answer_deinit(struct answer *answer)
{
	arena_deinit(&answer->arena);
}

struct symbolizer *symbolizer_create(const struct search_paths *paths)
{
	struct symbolizer *symbolizer = memory_allocate(1, sizeof(*symbolizer));

	symbolizer->paths = paths;
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	for (size_t i = 0; symbolizer && i < MAX_OPEN_BINARIES; i++)
		resolver_destroy(symbolizer->open[i].resolver);
	free(symbolizer);
}

static uint64_t hash_identity(const struct binary_identity *binary)
{
	uint64_t hash = hash_number(binary->size, (uint64_t)binary->time);

	return hash_bytes(hash_text(hash, binary->path), binary->build_id, binary->build_id_size);
}

static struct resolver *resolver_for(struct symbolizer *symbolizer,
				     const struct binary_identity *binary)
{
	struct open_binary *open = symbolizer->open;
	uint64_t key = hash_identity(binary);
	size_t index = 0;

	while (index < MAX_OPEN_BINARIES - 1 && open[index].resolver && open[index].key != key)
		index++;
	struct open_binary found = open[index];

	if (!found.resolver || found.key != key) {
		resolver_destroy(found.resolver);
		found = (struct open_binary){ key, resolver_create(binary, symbolizer->paths) };
	}
	memmove(open + 1, open, index * sizeof(*open));
	open[0] = found;
	return found.resolver;
}

void symbolizer_ask(struct symbolizer *symbolizer, const struct question *question,
		    struct answer *answer)
{
	struct resolver *resolver = resolver_for(symbolizer, &question->binary);

	answer->locations =
		arena_allocate(&answer->arena, question->count, sizeof(struct location));
	for (size_t i = 0; i < question->count; i++) {
		struct location *location = &answer->locations[i];

		*location = resolver_find(resolver, question->addresses[i]);
		location->places = arena_copy(&answer->arena, location->places,
					      location->count * sizeof(struct place));
	}
	answer->has_dwarf = resolver_has_dwarf(resolver);
	answer->problem = resolver_problem(resolver) ? resolver_problem(resolver)->message : NULL;
}
