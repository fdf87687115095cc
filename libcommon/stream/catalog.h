/*
 * Makes and owns the immutable objects of model.h, each distinct one once.
 *
 * Each function takes a draft, which may live on the stack or in another catalog, and returns a
 * deep copy with its fingerprint set, valid until the catalog ends. That hashes the whole draft, so
 * hot paths keep their own table in front. A zeroed catalog is empty.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "stream/model.h"

struct catalog {
	struct arena arena; /* its `size` tells how large the catalog has grown */
	struct table texts;
	struct table modules; /* these four by fingerprint */
	struct table frames;
	struct table threads;
	struct table label_sets;
};

/* Frees every object and leaves the catalog empty, ready for use. */
void catalog_deinit(struct catalog *catalog);

/* Both give NULL for NULL or empty text. The bytes must not contain NUL. */
const char *catalog_text(struct catalog *catalog, const char *text);
const char *catalog_text_from(struct catalog *catalog, const char *bytes, size_t size);

const struct module *catalog_module(struct catalog *catalog, const struct module *draft);

/* The draft's module, if any, must come from some catalog. Its `name` is ignored. */
const struct frame *catalog_frame(struct catalog *catalog, const struct frame *draft);

/* The same, without reading a text: those of the draft's symbols must be this catalog's own. */
const struct frame *catalog_frame_of_own_texts(struct catalog *catalog, const struct frame *draft);

/* A frame with nothing but a kind and a name, such as a marker. */
const struct frame *catalog_named_frame(struct catalog *catalog, enum frame_kind kind,
					const char *name);

const struct thread *catalog_thread(struct catalog *catalog, const struct thread *draft);

/*
 * Gives NULL for no labels. Of labels with one key the last wins. Labels with an empty key, and
 * keys past MAX_LABELS, are left out.
 */
const struct label_set *catalog_labels(struct catalog *catalog, const struct label *labels,
				       size_t count);

/* A copy of `header` whose texts belong to the catalog. */
struct header catalog_header(struct catalog *catalog, const struct header *header);
