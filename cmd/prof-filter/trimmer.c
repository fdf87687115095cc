#include "trimmer.h"

#include <string.h>

struct frame_treatment {
	bool focused;
	bool ignored;
	const struct frame *shown; /* NULL if all of it is hidden */
};

void trimmer_deinit(struct trimmer *trimmer)
{
	catalog_deinit(&trimmer->catalog);
	table_deinit(&trimmer->verdicts);
}

static bool matches(const struct pattern *pattern, const char *name)
{
	return pattern->text && pattern_matches(pattern, name);
}

static const struct frame_treatment *judge(struct trimmer *trimmer, const struct frame *frame)
{
	const struct stack_patterns *patterns = trimmer->patterns;
	struct frame_treatment *verdict =
		arena_allocate(&trimmer->catalog.arena, 1, sizeof(*verdict));
	size_t count = frame_function_count(frame);
	AUTO_FREE struct symbol *shown = memory_allocate(count, sizeof(*shown));
	struct frame draft = *frame;

	draft.symbols = shown;
	draft.symbol_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct symbol symbol = frame_function(frame, i);

		verdict->focused |= matches(&patterns->focus, symbol.function);
		verdict->ignored |= matches(&patterns->ignore, symbol.function);
		/* A stack that is cut must go on saying so. */
		if (!matches(&patterns->hide, symbol.function) ||
		    !strcmp(symbol.function, MARKER_TRUNCATED))
			shown[draft.symbol_count++] = symbol;
	}
	if (draft.symbol_count == count)
		verdict->shown = frame;
	else if (draft.symbol_count > 0)
		verdict->shown = catalog_frame(&trimmer->catalog, &draft);
	table_put(&trimmer->verdicts, frame->fingerprint, verdict);
	return verdict;
}

bool trimmer_apply(struct trimmer *trimmer, struct sample *sample)
{
	const struct stack_patterns *patterns = trimmer->patterns;
	bool focused = !patterns->focus.text;
	size_t depth = 0;

	if (!patterns->focus.text && !patterns->ignore.text && !patterns->hide.text)
		return true;
	for (size_t i = 0; i < sample->depth; i++) {
		const struct frame_treatment *verdict =
			table_get(&trimmer->verdicts, sample->frames[i]->fingerprint);

		if (!verdict)
			verdict = judge(trimmer, sample->frames[i]);
		if (verdict->ignored)
			return false;
		focused |= verdict->focused;
		if (verdict->shown)
			trimmer->frames[depth++] = verdict->shown;
	}
	sample->frames = trimmer->frames;
	sample->depth = depth;
	return focused;
}
