#include "ranking.h"

#include <stdlib.h>

#include "base/hash.h"

#define UNKNOWN_NAME "[unknown]"

static struct row *find_row(struct ranking *ranking, struct rows *rows,
			    const struct subject *subject)
{
	uint64_t key = hash_text(hash_text((uintptr_t)rows, subject->function), subject->module);

	key = hash_number(hash_text(key, subject->file), subject->line);
	key = hash_number(key, (uintptr_t)subject->thread);

	struct row *row = table_get(&ranking->known, key);
	if (!row) {
		row = arena_allocate(&ranking->arena, 1, sizeof(*row));
		row->subject = *subject;
		*PUSH(rows) = row;
		table_put(&ranking->known, key, row);
	}
	row->subject.inlined &= subject->inlined;
	return row;
}

/* Code outside every module goes by its kind, and a marker by its name. */
static const char *module_or_kind(const struct frame *frame)
{
	static const char *const kinds[] = {
		[FRAME_NATIVE] = UNKNOWN_NAME,
		[FRAME_KERNEL] = MARKER_KERNEL,
		[FRAME_JIT] = "[jit]",
		[FRAME_SCRIPT] = "[script]",
	};

	if (frame->module)
		return frame->module->path;
	return frame->kind == FRAME_MARKER ? frame->name : kinds[frame->kind];
}

static struct subject subject_of(const struct frame *frame, size_t index, enum grouping grouping)
{
	if (grouping == BY_MODULE)
		return (struct subject){ .module = module_or_kind(frame) };

	struct symbol symbol = frame_function(frame, index);
	struct subject subject = {
		.function = symbol.function,
		.module = frame->module ? frame->module->path : NULL,
		.inlined = frame_function_is_inlined(frame, index),
	};
	if (grouping == BY_LINE && symbol.file) {
		subject.file = symbol.file;
		subject.line = symbol.line;
		subject.start_line = symbol.start_line;
	}
	return subject;
}

static struct row ***allocate_places(struct ranking *ranking)
{
	const struct profile *profile = ranking->profile;
	struct row ***places =
		arena_allocate(&ranking->arena, profile->locations.count, sizeof(*places));

	for (size_t i = 0; i < profile->locations.count; i++)
		places[i] =
			arena_allocate(&ranking->arena, profile->locations.items[i]->function_count,
				       sizeof(**places));
	return places;
}

/* Adds each stack to the rows of its places, where those have one. */
static void tally_places(const struct profile *profile, struct row ***places)
{
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		for (const struct call *call = stack->leaf; call; call = call->caller) {
			struct row **rows = places[call->location->index];

			for (size_t j = 0; j < call->location->function_count; j++)
				if (rows[j])
					tally_add(&rows[j]->tally, stack,
						  call == stack->leaf && j == 0);
		}
	}
}

static void rank_code(struct ranking *ranking, enum grouping grouping)
{
	const struct profile *profile = ranking->profile;
	const struct frame unknown = { .name = UNKNOWN_NAME };
	const struct subject nowhere = subject_of(&unknown, 0, grouping);

	ranking->places = allocate_places(ranking);
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = profile->locations.items[i];

		for (size_t j = 0; j < location->function_count; j++) {
			struct subject subject = subject_of(location->frame, j, grouping);

			ranking->places[i][j] = find_row(ranking, &ranking->rows, &subject);
		}
	}
	tally_places(profile, ranking->places);
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (!profile->stacks.items[i].leaf)
			tally_add(&find_row(ranking, &ranking->rows, &nowhere)->tally,
				  &profile->stacks.items[i], true);
}

static const char *name_thread(struct ranking *ranking, const struct thread *thread)
{
	SCOPED(buffer) name = { 0 };

	profile_describe_thread(ranking->profile, thread, &name);
	return name.size ? arena_copy_text(&ranking->arena, buffer_text(&name), name.size) :
			   UNKNOWN_NAME;
}

static void rank_threads(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->profile->stacks.count; i++) {
		const struct stack *stack = &ranking->profile->stacks.items[i];
		struct subject subject = { .thread = stack->thread };
		struct row *row = find_row(ranking, &ranking->rows, &subject);

		if (!row->subject.thread_name)
			row->subject.thread_name = name_thread(ranking, stack->thread);
		tally_add(&row->tally, stack, true);
	}
}

void ranking_init(struct ranking *ranking, const struct profile *profile, enum grouping grouping)
{
	*ranking = (struct ranking){ .profile = profile };
	if (grouping == BY_THREAD)
		rank_threads(ranking);
	else
		rank_code(ranking, grouping);
}

void ranking_deinit(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->rows.count; i++) {
		free(ranking->rows.items[i]->callers.items);
		free(ranking->rows.items[i]->callees.items);
		free(ranking->rows.items[i]->lines.items);
	}
	free(ranking->rows.items);
	table_deinit(&ranking->known);
	arena_deinit(&ranking->arena);
}

void ranking_select(struct ranking *ranking, const struct pattern *pattern)
{
	size_t count = ranking->rows.count;

	ranking->rows.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct row *row = ranking->rows.items[i];

		row->selected = pattern_matches(pattern, row->subject.function);
		if (row->selected)
			ranking->rows.items[ranking->rows.count++] = row;
	}
}

static void add_call(struct ranking *ranking, const struct stack *stack, struct row *caller,
		     struct row *callee, bool ends_stack)
{
	if (caller->selected)
		tally_add(&find_row(ranking, &caller->callees, &callee->subject)->tally, stack,
			  ends_stack);
	if (callee->selected)
		tally_add(&find_row(ranking, &callee->callers, &caller->subject)->tally, stack,
			  ends_stack);
}

void ranking_add_calls(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->profile->stacks.count; i++) {
		const struct stack *stack = &ranking->profile->stacks.items[i];
		struct row *callee = NULL;
		size_t height = 0;

		for (const struct call *call = stack->leaf; call; call = call->caller) {
			for (size_t j = 0; j < call->location->function_count; j++, height++) {
				struct row *caller = ranking->places[call->location->index][j];

				if (callee)
					add_call(ranking, stack, caller, callee, height == 1);
				callee = caller;
			}
		}
	}
}

void ranking_add_lines(struct ranking *ranking)
{
	const struct profile *profile = ranking->profile;
	struct row ***lines = allocate_places(ranking);

	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = profile->locations.items[i];

		for (size_t j = 0; j < location->function_count; j++) {
			struct row *function = ranking->places[i][j];
			struct subject subject = subject_of(location->frame, j, BY_LINE);

			if (function->selected)
				lines[i][j] = find_row(ranking, &function->lines, &subject);
		}
	}
	tally_places(profile, lines);
}
