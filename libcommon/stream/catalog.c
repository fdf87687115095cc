#include "stream/catalog.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"

/* All objects share one table, so each kind starts its fingerprints from another seed. */
enum seed { TEXT_SEED = 1, MODULE_SEED, FRAME_SEED, THREAD_SEED, LABELS_SEED };

void catalog_deinit(struct catalog *catalog)
{
	arena_deinit(&catalog->arena);
	table_deinit(&catalog->objects);
}

static void *keep(struct catalog *catalog, uint64_t fingerprint, const void *object, size_t size)
{
	void *copy = arena_copy(&catalog->arena, object, size);

	table_put(&catalog->objects, fingerprint, copy);
	return copy;
}

/* Hashes what catalog_text() would keep of `text`. */
static uint64_t hash_kept_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, text ? strnlen(text, MAX_TEXT_SIZE) : 0);
}

const char *catalog_text_from(struct catalog *catalog, const char *bytes, size_t size)
{
	if (size == 0)
		return NULL;
	if (size > MAX_TEXT_SIZE)
		size = MAX_TEXT_SIZE;
	uint64_t fingerprint = hash_bytes(TEXT_SEED, bytes, size);
	const char *text = table_get(&catalog->objects, fingerprint);
	if (!text) {
		text = arena_copy_text(&catalog->arena, bytes, size);
		table_put(&catalog->objects, fingerprint, text);
	}
	return text;
}

const char *catalog_text(struct catalog *catalog, const char *text)
{
	return text ? catalog_text_from(catalog, text, strnlen(text, MAX_TEXT_SIZE)) : NULL;
}

static size_t at_most(size_t value, size_t limit)
{
	return value < limit ? value : limit;
}

const struct module *catalog_module(struct catalog *catalog, const struct module *draft)
{
	struct module module = *draft;

	module.path =
		catalog_text(catalog, draft->path && *draft->path ? draft->path : "[unknown]");
	module.build_id_size = at_most(module.build_id_size, MAX_BUILD_ID_SIZE);
	module.segment_count = at_most(module.segment_count, MAX_MODULE_SEGMENTS);
	size_t segments_size = module.segment_count * sizeof(*module.segments);

	uint64_t hash = hash_text(MODULE_SEED, module.path);
	hash = hash_bytes(hash, module.build_id, module.build_id_size);
	hash = hash_bytes(hash, module.segments, segments_size);
	hash = hash_number(hash_number(hash, module.file_size), (uint64_t)module.file_time);
	module.fingerprint = hash_number(hash, module.flags);

	const struct module *known = table_get(&catalog->objects, module.fingerprint);
	if (known)
		return known;
	module.build_id = arena_copy(&catalog->arena, module.build_id, module.build_id_size);
	module.segments = arena_copy(&catalog->arena, module.segments, segments_size);
	return keep(catalog, module.fingerprint, &module, sizeof(module));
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
	uint64_t hash = hash_number(FRAME_SEED, frame->module ? frame->module->fingerprint : 0);

	hash = hash_number(hash, (uint64_t)frame->kind << 8 | frame->flags);
	hash = hash_number(hash_number(hash, frame->address), frame->function_start);
	for (size_t i = 0; i < frame->symbol_count; i++) {
		const struct symbol *symbol = &frame->symbols[i];

		hash = hash_kept_text(hash, symbol->function);
		hash = hash_kept_text(hash, symbol->linkage_name);
		hash = hash_kept_text(hash, symbol->file);
		hash = hash_number(hash, (uint64_t)symbol->line << 32 | symbol->start_line);
	}
	return hash;
}

static const struct symbol *copy_symbols(struct catalog *catalog, const struct frame *frame)
{
	struct symbol *symbols =
		arena_copy(&catalog->arena, frame->symbols, frame->symbol_count * sizeof(*symbols));

	for (size_t i = 0; i < frame->symbol_count; i++) {
		symbols[i].function = catalog_text(catalog, symbols[i].function);
		symbols[i].linkage_name = catalog_text(catalog, symbols[i].linkage_name);
		symbols[i].file = catalog_text(catalog, symbols[i].file);
	}
	return symbols;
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

const struct frame *catalog_frame(struct catalog *catalog, const struct frame *draft)
{
	struct frame frame = *draft;

	normalize(&frame);
	frame.fingerprint = hash_frame(&frame);
	const struct frame *known = table_get(&catalog->objects, frame.fingerprint);
	if (known)
		return known;
	if (frame.module) {
		const struct module *own = table_get(&catalog->objects, frame.module->fingerprint);
		frame.module = own ? own : catalog_module(catalog, frame.module);
	}
	frame.symbols = copy_symbols(catalog, &frame);
	frame.name = name_frame(catalog, &frame);
	return keep(catalog, frame.fingerprint, &frame, sizeof(frame));
}

const struct frame *catalog_named_frame(struct catalog *catalog, enum frame_kind kind,
					const char *name)
{
	const struct symbol symbol = { .function = name };
	const struct frame draft = { .kind = (uint8_t)kind, .symbols = &symbol, .symbol_count = 1 };

	return catalog_frame(catalog, &draft);
}

const struct thread *catalog_thread(struct catalog *catalog, const struct thread *draft)
{
	struct thread thread = *draft;

	thread.pid = thread.pid < 0 ? UNKNOWN_ID : thread.pid;
	thread.tid = thread.tid < 0 ? UNKNOWN_ID : thread.tid;
	uint64_t hash = hash_kept_text(hash_kept_text(THREAD_SEED, thread.comm), thread.host);
	hash = hash_number(hash, (uint64_t)(uint32_t)thread.pid << 32 | (uint32_t)thread.tid);
	thread.fingerprint = hash_number(hash, thread.recording_id);

	const struct thread *known = table_get(&catalog->objects, thread.fingerprint);
	if (known)
		return known;
	thread.comm = catalog_text(catalog, thread.comm);
	thread.host = catalog_text(catalog, thread.host);
	return keep(catalog, thread.fingerprint, &thread, sizeof(thread));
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
	for (size_t i = 0; i < kept; i++)
		hash = hash_kept_text(hash_kept_text(hash, sorted[i].key), sorted[i].value);

	struct label_set *set = table_get(&catalog->objects, hash);
	if (set)
		return set;
	set = arena_allocate(&catalog->arena, 1, sizeof(*set) + kept * sizeof(*sorted));
	set->fingerprint = hash;
	set->count = kept;
	for (size_t i = 0; i < kept; i++) {
		const char *value = catalog_text(catalog, sorted[i].value);

		set->labels[i].key = catalog_text(catalog, sorted[i].key);
		set->labels[i].value = value ? value : "";
	}
	table_put(&catalog->objects, hash, set);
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
