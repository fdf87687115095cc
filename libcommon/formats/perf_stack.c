#include "formats/perf_stack.h"

static struct error *make_frame(struct importer *importer, struct cursor text,
				const struct frame **frame)
{
	struct perf_frame_text parts = perf_parse_frame_text(text);
	struct symbol symbol = { 0 };
	struct module module = { 0 };
	struct frame draft = { .symbols = &symbol,
			       .symbol_count = 1,
			       .flags = parts.inlined ? FRAME_INLINED : 0 };

	TRY(text_check(text));
	TRY(importer_keep_text(importer, parts.symbol, &symbol.function));
	TRY(importer_keep_text(importer, parts.module, &module.path));
	if (module.path) {
		draft.module = catalog_module(&importer->catalog, &module);
		draft.kind = (uint8_t)frame_kind_of_module(module.path);
		if (!strcmp(module.path, "[vdso]")) /* as the other readers of this text have it */
			draft.kind = FRAME_KERNEL;
	} else if (symbol.function && is_marker_name(symbol.function)) {
		draft.kind = FRAME_MARKER;
	}
	*frame = catalog_frame(&importer->catalog, &draft);
	return NULL;
}

static struct perf_frame *recall(const struct importer *importer, const void *key, size_t size)
{
	const union dictionary_value *known = dictionary_find(&importer->cache, key, size);

	return known ? known->pointer : NULL;
}

static struct perf_frame *remember(struct importer *importer, const void *key, size_t size,
				   struct perf_frame frame)
{
	union dictionary_value *known = dictionary_at(&importer->cache, key, size);

	frame.text = cursor_over(dictionary_key(known), size);
	known->pointer = arena_copy(&importer->cache.arena, &frame, sizeof(frame));
	return known->pointer;
}

struct perf_frame *perf_stack_recall(const struct perf_stack *stack, struct cursor text)
{
	struct perf_frame *likely = stack->importer->sample.depth ? stack->latest->caller : NULL;

	if (likely && text_equals(likely->text, text))
		return likely;
	return recall(stack->importer, text.next, cursor_left(&text));
}

struct error *perf_stack_parse(struct perf_stack *stack, struct cursor text,
			       struct perf_frame **result)
{
	struct cursor rest = text;
	struct perf_frame parsed = { 0 };

	*result = perf_stack_recall(stack, text);
	if (*result)
		return NULL;
	text_take_hex(&rest, &parsed.address);
	TRY(make_frame(stack->importer, rest, &parsed.frame));
	*result = remember(stack->importer, text.next, cursor_left(&text), parsed);
	return NULL;
}

struct error *perf_stack_add(struct perf_stack *stack, struct perf_frame *frame)
{
	if (stack->importer->sample.depth)
		stack->latest->caller = frame;
	stack->latest = frame;
	TRY(importer_add_frame(stack->importer, frame->frame));
	stack->addresses[stack->importer->sample.depth - 1] = frame->address;
	return NULL;
}

struct error *perf_stack_locate(struct perf_stack *stack, const struct perf_source_line *place)
{
	struct importer *importer = stack->importer;
	struct frame draft = *importer->frames[--importer->sample.depth];
	struct symbol symbol = { .function = draft.symbols[0].function, .line = place->line };

	TRY(text_check(place->file));
	TRY(importer_keep_text(importer, place->file, &symbol.file));
	draft.symbols = &symbol;
	draft.flags |= place->inlined ? FRAME_INLINED : 0;
	return importer_add_frame(importer, catalog_frame(&importer->catalog, &draft));
}

/* The last of the frames, with the functions of the others inlined into it. */
static const struct frame *join(struct importer *importer, const struct frame *const *frames,
				size_t count)
{
	/* The key holds zero bytes, as the top of a pointer does, so it is no line's key. */
	size_t key_size = count * sizeof(const struct frame *);
	struct perf_frame *known = recall(importer, frames, key_size);

	if (known)
		return known->frame;
	AUTO_FREE struct symbol *symbols = memory_allocate(count, sizeof(*symbols));
	struct frame draft = *frames[count - 1];
	for (size_t i = 0; i < count; i++)
		symbols[i] = frames[i]->symbols[0];
	draft.symbols = symbols;
	draft.symbol_count = (uint32_t)count;
	struct perf_frame joined = { .frame = catalog_frame(&importer->catalog, &draft) };

	return remember(importer, frames, key_size, joined)->frame;
}

void perf_stack_finish(struct perf_stack *stack)
{
	struct importer *importer = stack->importer;
	const struct frame **frames = importer->frames;
	size_t depth = importer->sample.depth;
	size_t kept = 0;

	for (size_t first = 0, last = 0; last < depth; last++) {
		size_t count = last + 1 - first;

		if ((frames[last]->flags & FRAME_INLINED) && last + 1 < depth &&
		    count < MAX_INLINE_DEPTH &&
		    stack->addresses[last + 1] == stack->addresses[last])
			continue;
		frames[kept++] = count > 1 ? join(importer, frames + first, count) : frames[last];
		first = last + 1;
	}
	importer->sample.depth = kept;
	importer_reverse_frames(importer);
}
