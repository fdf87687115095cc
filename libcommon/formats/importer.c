#include "formats/importer.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/hash.h"

/* Between samples a full catalog is emptied. One sample may fill it twice over. */
enum { FULL_CATALOG_SIZE = 32 << 20, MAX_CATALOG_SIZE = 2 * FULL_CATALOG_SIZE };

#define LIMIT_REMEDY "Shorten it in the input; profpipe(7) lists the limits."

struct error *importer_set_depth(struct importer *importer, size_t depth)
{
	if (depth > MAX_STACK_DEPTH)
		return error_advise(
			error_create("a stack passes the limit of %d frames", MAX_STACK_DEPTH),
			LIMIT_REMEDY);
	importer->sample.depth = depth;
	return NULL;
}

struct error *importer_add_frame(struct importer *importer, const struct frame *frame)
{
	if (importer->catalog.arena.size > MAX_CATALOG_SIZE)
		return error_advise(error_create("the names of a stack pass the limit of %d MiB",
						 FULL_CATALOG_SIZE >> 20),
				    LIMIT_REMEDY);
	TRY(importer_set_depth(importer, importer->sample.depth + 1));
	importer->frames[importer->sample.depth - 1] = frame;
	importer->has_markers |= frame->kind == FRAME_MARKER;
	return NULL;
}

void importer_reverse_frames(struct importer *importer)
{
	for (size_t low = 0, high = importer->sample.depth; low + 1 < high; low++, high--) {
		const struct frame *frame = importer->frames[low];

		importer->frames[low] = importer->frames[high - 1];
		importer->frames[high - 1] = frame;
	}
}

struct error *importer_keep_text(struct importer *importer, struct cursor text, const char **kept)
{
	if (cursor_left(&text) > MAX_TEXT_SIZE)
		return error_advise(
			error_create("a name passes the limit of %d bytes", MAX_TEXT_SIZE),
			LIMIT_REMEDY);
	*kept = catalog_text_from(&importer->catalog, (const char *)text.next, cursor_left(&text));
	return NULL;
}

enum frame_kind frame_kind_of_module(const char *path)
{
	static const struct {
		const char *pattern;
		enum frame_kind kind;
	} rules[] = {
		{ "\\[*kernel.kallsyms]*", FRAME_KERNEL },
		{ "vmlinux*", FRAME_KERNEL },
		{ "*.ko", FRAME_KERNEL },
		{ "*.ko.[gx]z", FRAME_KERNEL },
		{ "*.ko.zst", FRAME_KERNEL },
		{ "\\[vdso*]", FRAME_NATIVE },
		{ "\\[vsyscall]", FRAME_NATIVE },
		{ "\\[heap]", FRAME_NATIVE },
		{ "\\[stack*]", FRAME_NATIVE },
		{ "\\[anon*]", FRAME_NATIVE },
		{ "\\[uprobes]", FRAME_NATIVE },
		{ "\\[unknown]", FRAME_NATIVE },
		{ "\\[*[![:alnum:]_-]*]", FRAME_NATIVE },
		{ "\\[?*]", FRAME_KERNEL }, /* a loadable module */
		{ "perf-[0-9]*.map", FRAME_JIT },
		{ "jitted-*.so", FRAME_JIT },
	};
	const char *name = text_basename(path);

	for (size_t i = 0; strlen(name) <= NAME_MAX && i < COUNT_OF(rules); i++)
		if (fnmatch(rules[i].pattern, name, 0) == 0)
			return rules[i].kind;
	return FRAME_NATIVE;
}

void importer_notice(const struct importer *importer, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	if (importer->inputs->notice)
		importer->inputs->notice("%s: %s", source_name(importer->source), text);
}

static bool is_marker(const struct frame *frame, const char *name)
{
	return frame->kind == FRAME_MARKER && !strcmp(frame->name, name);
}

/* Imported formats have no sample flags, so those are recovered from the marker frames. */
static unsigned flags_of_markers(const struct frame *const *frames, size_t depth)
{
	if (depth == 0)
		return 0;
	const struct frame *leaf = frames[depth - 1];
	bool truncated = false;
	bool estimated = is_marker(leaf, MARKER_KERNEL) || is_marker(leaf, MARKER_UNSAMPLED);

	for (size_t i = 0; i < depth; i++)
		truncated |= is_marker(frames[i], MARKER_TRUNCATED);
	return (truncated ? SAMPLE_TRUNCATED : 0) | (estimated ? SAMPLE_ESTIMATED : 0) |
	       (is_marker(leaf, MARKER_LOST) ? SAMPLE_LOST : 0);
}

static struct error *read_sample(struct importer *importer)
{
	struct error *error = NULL;

	importer->sample = (struct sample){ .frames = importer->frames };
	importer->thread = (struct thread){ .pid = UNKNOWN_ID, .tid = UNKNOWN_ID };
	importer->has_sample = false;
	if (importer->stage == IMPORT_START)
		error = importer->format->begin(importer);
	if (!error)
		error = importer->format->read_sample(importer, &importer->has_sample);
	if (error && importer->lines.number)
		return error_wrap(error, "line %" PRIu64, importer->lines.number);
	return error;
}

/* The id comes of what was read, so the same file gives the same result each time. */
static void identify_recording(struct importer *importer)
{
	const struct sample *first = &importer->sample;
	const uint64_t facts[] = { importer->position, (uint64_t)importer->header.wall_origin,
				   (uint64_t)first->time, (uint64_t)importer->thread.tid,
				   first->weight };
	uint64_t hash = hash_text(hash_bytes(0, facts, sizeof(facts)), importer->header.host);

	for (size_t i = 0; i < first->depth; i++)
		hash = hash_text(hash, first->frames[i]->name);
	importer->header.recording_id = hash | 1;
}

static void yield_sample(struct importer *importer, struct event *event)
{
	struct thread *thread = &importer->thread;
	struct sample *sample = &importer->sample;

	thread->recording_id = importer->header.recording_id + 2 * thread->recording_id;
	thread->host = importer->header.host;

	/* Texts come from catalogs, so equal ones have equal addresses. */
	if (!importer->latest_thread ||
	    memcmp(thread, &importer->latest_draft, sizeof(*thread)) != 0) {
		importer->latest_draft = *thread;
		importer->latest_thread = catalog_thread(&importer->catalog, thread);
	}
	sample->thread = importer->latest_thread;
	if (importer->has_markers)
		sample->flags |= flags_of_markers(sample->frames, sample->depth);
	importer->latest_time = MAX(importer->latest_time, sample->time);
	sample->time -= importer->header.clock_origin;
	*event = (struct event){ EVENT_SAMPLE, .sample = *sample };
	importer->stage = IMPORT_READ;
}

static void yield_end(struct importer *importer, bool last, struct event *event)
{
	struct segment_end end = { importer->latest_time - importer->header.clock_origin, false };

	if (last) {
		end.time = importer->header.timed ? end.time : importer->duration;
		end.partial = importer->partial || source_is_cut(importer->source);
	}
	*event = (struct event){ EVENT_END, .end = end };
	importer->stage = last ? IMPORT_DONE : IMPORT_BEGIN;
}

static struct error *next_event(struct reader *reader, struct event *event)
{
	struct importer *importer = CONTAINER_OF(reader, struct importer, reader);

	switch (importer->stage) {
	case IMPORT_START:
		TRY(read_sample(importer)); /* the header may depend on it */
		identify_recording(importer);
		importer->latest_time = importer->header.clock_origin = importer->sample.time;
		*event = (struct event){ EVENT_BEGIN, .header = &importer->header };
		importer->stage = IMPORT_FIRST;
		break;
	case IMPORT_BEGIN:
		catalog_deinit(&importer->catalog);
		dictionary_deinit(&importer->cache);
		importer->latest_thread = NULL;
		importer->header.clock_origin = importer->latest_time;
		*event = (struct event){ EVENT_BEGIN, .header = &importer->header };
		importer->stage = IMPORT_READ;
		break;
	case IMPORT_READ:
		if (importer->catalog.arena.size > FULL_CATALOG_SIZE ||
		    importer->cache.arena.size > FULL_CATALOG_SIZE) {
			yield_end(importer, false, event);
			break;
		}
		TRY(read_sample(importer));
		__attribute__((fallthrough));
	case IMPORT_FIRST:
		if (importer->has_sample)
			yield_sample(importer, event);
		else
			yield_end(importer, true, event);
		break;
	case IMPORT_DONE:
		event->type = EVENT_DONE;
		break;
	}
	return NULL;
}

static void destroy(struct reader *reader)
{
	struct importer *importer = CONTAINER_OF(reader, struct importer, reader);

	if (importer->format->deinit)
		importer->format->deinit(importer);
	catalog_deinit(&importer->header_texts);
	catalog_deinit(&importer->catalog);
	dictionary_deinit(&importer->cache);
	free(importer);
}

struct reader *importer_create(const struct import_format *format, struct source *source,
			       const struct inputs *inputs, size_t position)
{
	struct importer *importer = memory_allocate(1, format->size);

	importer->reader = (struct reader){ next_event, destroy };
	importer->format = format;
	importer->source = source;
	importer->inputs = inputs;
	importer->position = position;
	importer->lines = (struct line_reader){ source, .window = cursor_over(NULL, 0) };
	importer->header.unit = UNIT_SAMPLES;
	return &importer->reader;
}
