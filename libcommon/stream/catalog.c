/*
 * A draft's texts are interned first. Then equal texts have equal addresses, and the hash of each
 * is known, so objects are hashed and compared without reading their texts again.
 */
#include "stream/catalog.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/cursor.h"
#include "base/hash.h"

/* Consumers keep several kinds in one table, so each starts its fingerprints from another seed. */
enum { MODULE_SEED = 1, FRAME_SEED, THREAD_SEED, LABELS_SEED };

struct hashed_text {
	uint64_t hash;
	char text[];
};

void catalog_deinit(struct catalog *catalog)
{
	arena_deinit(&catalog->arena);
	table_deinit(&catalog->texts);
	table_deinit(&catalog->modules);
	table_deinit(&catalog->frames);
	table_deinit(&catalog->threads);
	table_deinit(&catalog->label_sets);
}

static void *keep(struct catalog *catalog, struct table *table, uint64_t fingerprint,
		  const void *object, size_t size)
{
	void *copy = arena_copy(&catalog->arena, object, size);

	table_put(table, fingerprint, copy);
	return copy;
}

/* `text` must be a catalog's own, or NULL. */
static uint64_t hash_own_text(uint64_t hash, const char *text)
{
	return hash_chain(hash,
			  text ? CONTAINER_OF(text, const struct hashed_text, text)->hash : 0);
}

static bool same_bytes(const void *first, const void *second, size_t size)
{
	return size == 0 || !memcmp(first, second, size);
}

static bool text_matches(const void *stored, const void *wanted)
{
	const struct cursor *bytes = wanted;
	size_t size = cursor_left(bytes);

	return strnlen(stored, size + 1) == size && !memcmp(stored, bytes->next, size);
}

const char *catalog_text_from(struct catalog *catalog, const char *bytes, size_t size)
{
	if (size == 0)
		return NULL;
	if (size > MAX_TEXT_SIZE)
		size = MAX_TEXT_SIZE;
	uint64_t hash = hash_keyed(0, bytes, size);
	uint64_t key = hash;
	const struct cursor wanted = cursor_over(bytes, size);
	const char *text = table_find(&catalog->texts, &key, text_matches, &wanted);
	if (text)
		return text;

	struct hashed_text *copy = arena_allocate(&catalog->arena, 1, sizeof(*copy) + size + 1);
	copy->hash = hash;
	memcpy(copy->text, bytes, size);
	table_put(&catalog->texts, key, copy->text);
	return copy->text;
}

const char *catalog_text(struct catalog *catalog, const char *text)
{
	return text ? catalog_text_from(catalog, text, strnlen(text, MAX_TEXT_SIZE)) : NULL;
}

static bool module_matches(const void *stored, const void *wanted)
{
	const struct module *a = stored;
	const struct module *b = wanted;

	return a == b ||
	       (a && b && !strcmp(a->path, b->path) && a->flags == b->flags &&
		a->file_size == b->file_size && a->file_time == b->file_time &&
		a->build_id_size == b->build_id_size &&
		same_bytes(a->build_id, b->build_id, a->build_id_size) &&
		a->segment_count == b->segment_count &&
		same_bytes(a->segments, b->segments, a->segment_count * sizeof(*a->segments)));
}

const struct module *catalog_module(struct catalog *catalog, const struct module *draft)
{
	struct module module = *draft;

	module.path =
		catalog_text(catalog, draft->path && *draft->path ? draft->path : "[unknown]");
	module.build_id_size = MIN(module.build_id_size, MAX_BUILD_ID_SIZE);
	module.segment_count = MIN(module.segment_count, MAX_MODULE_SEGMENTS);
	size_t segments_size = module.segment_count * sizeof(*module.segments);

	uint64_t hash = hash_own_text(MODULE_SEED, module.path);
	hash = hash_keyed(hash, module.build_id, module.build_id_size);
	hash = hash_keyed(hash, module.segments, segments_size);
	hash = hash_number(hash_number(hash, module.file_size), (uint64_t)module.file_time);
	module.fingerprint = hash_number(hash, module.flags);

	const struct module *known =
		table_find(&catalog->modules, &module.fingerprint, module_matches, &module);
	if (known)
		return known;
	module.build_id = arena_copy(&catalog->arena, module.build_id, module.build_id_size);
	module.segments = arena_copy(&catalog->arena, module.segments, segments_size);
	return keep(catalog, &catalog->modules, module.fingerprint, &module, sizeof(module));
}

/* Clears what the flags say is not there, and keeps the outer functions of too deep an inlining. */
static void normalize(struct frame *frame)
{
	if (!(frame->flags & FRAME_HAS_ADDRESS)) {
		frame->flags &= FRAME_INLINED;
		frame->address = 0;
	}
	if (!(frame->flags & FRAME_HAS_START))
		frame->function_start = 0;
	if (frame->symbol_count > MAX_INLINE_DEPTH) {
		frame->symbols += frame->symbol_count - MAX_INLINE_DEPTH;
		frame->symbol_count = MAX_INLINE_DEPTH;
	}
}

static uint64_t hash_frame(const struct frame *frame)
{
	const uint64_t numbers[] = { frame->module ? frame->module->fingerprint : 0,
				     (uint64_t)frame->kind << 8 | frame->flags, frame->address,
				     frame->function_start };
	uint64_t hash = hash_keyed(FRAME_SEED, numbers, sizeof(numbers));

	for (size_t i = 0; i < frame->symbol_count; i++) {
		const struct symbol *symbol = &frame->symbols[i];

		hash = hash_own_text(hash, symbol->function);
		hash = hash_own_text(hash, symbol->linkage_name);
		hash = hash_own_text(hash, symbol->file);
		hash = hash_number(hash, (uint64_t)symbol->line << 32 | symbol->start_line);
	}
	return hash;
}

static bool frame_matches(const void *stored, const void *wanted)
{
	const struct frame *a = stored;
	const struct frame *b = wanted;

	return a->address == b->address && a->function_start == b->function_start &&
	       a->kind == b->kind && a->flags == b->flags && a->symbol_count == b->symbol_count &&
	       same_bytes(a->symbols, b->symbols, a->symbol_count * sizeof(*a->symbols)) &&
	       module_matches(a->module, b->module);
}

static const char *name_frame(struct catalog *catalog, const struct frame *frame)
{
	char name[NAME_MAX + sizeof("+0x0123456789abcdef")];

	if (frame->symbol_count && frame->symbols[frame->symbol_count - 1].function)
		return frame->symbols[frame->symbol_count - 1].function;
	if (!frame->module)
		return "[unknown]";

	const char *module = module_name(frame->module);
	if (frame->flags & FRAME_HAS_ADDRESS)
		snprintf(name, sizeof(name), "%.*s+0x%" PRIx64, NAME_MAX, module,
			 frame->flags & FRAME_HAS_START ? frame->function_start : frame->address);
	else
		snprintf(name, sizeof(name), module[0] == '[' ? "%.*s" : "[%.*s]", NAME_MAX,
			 module);
	return catalog_text_from(catalog, name, strlen(name));
}

const struct frame *catalog_frame_of_own_texts(struct catalog *catalog, const struct frame *draft)
{
	struct frame frame = *draft;

	normalize(&frame);
	frame.fingerprint = hash_frame(&frame);
	const struct frame *known =
		table_find(&catalog->frames, &frame.fingerprint, frame_matches, &frame);
	if (known)
		return known;
	if (frame.module) {
		const struct module *own = table_get(&catalog->modules, frame.module->fingerprint);

		frame.module = module_matches(own, frame.module) ?
				       own :
				       catalog_module(catalog, frame.module);
	}
	frame.symbols = arena_copy(&catalog->arena, frame.symbols,
				   frame.symbol_count * sizeof(*frame.symbols));
	frame.name = name_frame(catalog, &frame);
	return keep(catalog, &catalog->frames, frame.fingerprint, &frame, sizeof(frame));
}

const struct frame *catalog_frame(struct catalog *catalog, const struct frame *draft)
{
	struct symbol symbols[MAX_INLINE_DEPTH];
	struct frame frame = *draft;

	normalize(&frame);
	for (size_t i = 0; i < frame.symbol_count; i++) {
		symbols[i] = frame.symbols[i];
		symbols[i].function = catalog_text(catalog, symbols[i].function);
		symbols[i].linkage_name = catalog_text(catalog, symbols[i].linkage_name);
		symbols[i].file = catalog_text(catalog, symbols[i].file);
	}
	frame.symbols = symbols;
	return catalog_frame_of_own_texts(catalog, &frame);
}

const struct frame *catalog_named_frame(struct catalog *catalog, enum frame_kind kind,
					const char *name)
{
	const struct symbol symbol = { .function = name };
	const struct frame draft = { .kind = (uint8_t)kind, .symbols = &symbol, .symbol_count = 1 };

	return catalog_frame(catalog, &draft);
}

static bool thread_matches(const void *stored, const void *wanted)
{
	const struct thread *a = stored;
	const struct thread *b = wanted;

	return a->pid == b->pid && a->tid == b->tid && a->recording_id == b->recording_id &&
	       a->comm == b->comm && a->host == b->host;
}

const struct thread *catalog_thread(struct catalog *catalog, const struct thread *draft)
{
	struct thread thread = *draft;

	thread.pid = thread.pid < 0 ? UNKNOWN_ID : thread.pid;
	thread.tid = thread.tid < 0 ? UNKNOWN_ID : thread.tid;
	thread.comm = catalog_text(catalog, thread.comm);
	thread.host = catalog_text(catalog, thread.host);
	uint64_t hash = hash_own_text(hash_own_text(THREAD_SEED, thread.comm), thread.host);
	const uint64_t ids[] = { (uint64_t)(uint32_t)thread.pid << 32 | (uint32_t)thread.tid,
				 thread.recording_id };
	thread.fingerprint = hash_keyed(hash, ids, sizeof(ids));

	const struct thread *known =
		table_find(&catalog->threads, &thread.fingerprint, thread_matches, &thread);
	return known ?:
		       keep(catalog, &catalog->threads, thread.fingerprint, &thread,
			    sizeof(thread));
}

/* Puts `label` among the `count` in `sorted`, and returns the new count. */
static size_t insert_label(struct label *sorted, size_t count, struct label label)
{
	size_t place = 0;

	while (place < count && strncmp(sorted[place].key, label.key, MAX_TEXT_SIZE) < 0)
		place++;
	if (place == count || strncmp(sorted[place].key, label.key, MAX_TEXT_SIZE) != 0) {
		if (count == MAX_LABELS)
			return count;
		memmove(sorted + place + 1, sorted + place, (count++ - place) * sizeof(*sorted));
	}
	sorted[place] = label;
	return count;
}

struct label_list {
	const struct label *labels;
	size_t count;
};

static bool labels_match(const void *stored, const void *wanted)
{
	const struct label_set *set = stored;
	const struct label_list *list = wanted;

	return set->count == list->count &&
	       same_bytes(set->labels, list->labels, set->count * sizeof(*set->labels));
}

const struct label_set *catalog_labels(struct catalog *catalog, const struct label *labels,
				       size_t count)
{
	struct label sorted[MAX_LABELS];
	size_t kept = 0;
	uint64_t hash = LABELS_SEED;

	for (size_t i = 0; i < count; i++)
		if (labels[i].key && *labels[i].key)
			kept = insert_label(sorted, kept, labels[i]);
	if (kept == 0)
		return NULL;
	for (size_t i = 0; i < kept; i++) {
		const char *value = catalog_text(catalog, sorted[i].value);

		sorted[i] = (struct label){ catalog_text(catalog, sorted[i].key), value ?: "" };
		hash = hash_number(hash_own_text(hash_own_text(hash, sorted[i].key), value), i);
	}

	struct label_set *set = table_find(&catalog->label_sets, &hash, labels_match,
					   &(struct label_list){ sorted, kept });
	if (set)
		return set;
	set = arena_allocate(&catalog->arena, 1, sizeof(*set) + kept * sizeof(*sorted));
	set->fingerprint = hash;
	set->count = kept;
	memcpy(set->labels, sorted, kept * sizeof(*sorted));
	table_put(&catalog->label_sets, hash, set);
	return set;
}

struct header catalog_header(struct catalog *catalog, const struct header *header)
{
	struct header copy = *header;
	const struct label_set *attributes = header->attributes;

	copy.unit = catalog_text(catalog, header->unit);
	copy.event = catalog_text(catalog, header->event);
	copy.clock = catalog_text(catalog, header->clock);
	copy.backend = catalog_text(catalog, header->backend);
	copy.host = catalog_text(catalog, header->host);
	copy.command = catalog_text(catalog, header->command);
	if (attributes)
		copy.attributes = catalog_labels(catalog, attributes->labels, attributes->count);
	return copy;
}
