#include "ranking.h"

#include <stdlib.h>

#include "wakers.h"

/*
 * Texts are keyed by address, since the profile holds each once. Only the module is interned here:
 * a name such as "[kernel]" may come from the profile or from module_or_kind().
 */
static struct row *find_row(struct ranking *ranking, struct rows *rows,
			    const struct subject *subject)
{
	struct row *row = DICTIONARY_RECORD(
		&ranking->known, struct row, (uintptr_t)rows, (uintptr_t)subject->function,
		(uintptr_t)catalog_text(&ranking->texts, subject->module), (uintptr_t)subject->file,
		subject->line, (uintptr_t)subject->value, (uintptr_t)subject->cause,
		(uintptr_t)subject->thread);

	if (ranking->all_rows.count < ranking->known.entries.count) { /* it is new */
		row->subject = *subject;
		*PUSH(rows) = row;
		*PUSH(&ranking->all_rows) = row;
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

static struct subject subject_of(const struct location *location, size_t index,
				 enum grouping grouping)
{
	const struct frame *frame = location->frame;

	if (grouping == BY_MODULE)
		return (struct subject){ .module = module_or_kind(frame) };

	struct symbol symbol = frame_function(frame, index);
	struct subject subject = {
		.function = location->functions[index],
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

/* The row of each function of the location. */
static struct row **rows_at(struct ranking *ranking, const struct location *location)
{
	struct row **rows = table_get(&ranking->places, location->index);

	if (rows)
		return rows;
	rows = arena_allocate(&ranking->texts.arena, location->function_count, sizeof(*rows));
	for (size_t i = 0; i < location->function_count; i++) {
		struct subject subject = subject_of(location, i, ranking->key.grouping);

		rows[i] = find_row(ranking, &ranking->rows, &subject);
	}
	table_put(&ranking->places, location->index, rows);
	return rows;
}

static void add_code(struct ranking *ranking, const struct stack *stack)
{
	/* Stacks without frames share the row of frames without names. */
	if (!stack->leaf) {
		struct subject nowhere = { .function = ranking->profile->unknown_function };

		if (ranking->key.grouping == BY_MODULE)
			nowhere = (struct subject){ .module = UNKNOWN_NAME };
		tally_add(&find_row(ranking, &ranking->rows, &nowhere)->tally, stack, true);
	}
	for (const struct call *call = stack->leaf; call; call = call->caller) {
		struct row **rows = rows_at(ranking, call->location);

		for (size_t i = 0; i < call->location->function_count; i++)
			tally_add(&rows[i]->tally, stack, call == stack->leaf && i == 0);
	}
}

/* A thread that is in no system call goes by its state. */
static const char *syscall_or_state(const struct stack *stack)
{
	static const char *const states[] = {
		[STATE_RUNNING] = "[running]",
		[STATE_RUNNABLE] = "[runnable]",
		[STATE_BLOCKED] = "[blocked]",
	};

	return stack->syscall ? stack->syscall : states[stack->state];
}

static struct subject subject_of_stack(const struct stack *stack, struct row_key key)
{
	switch (key.grouping) {
	case BY_PROCESS:
		return (struct subject){ .value = stack->process->program };
	case BY_STATE:
		return (struct subject){ .value = thread_state_name(stack->state) };
	case BY_SYSCALL:
		return (struct subject){ .value = syscall_or_state(stack) };
	case BY_LABEL:
		if (groups_wakers(key) && !label_set_find(stack->labels, LABEL_WAKER))
			return (struct subject){ .cause = explain_missing_waker(stack) };
		return (struct subject){ .value = label_set_find(stack->labels, key.label_key) };
	default:
		return (struct subject){ .thread = stack->thread };
	}
}

static const char *name_row(struct ranking *ranking, const struct subject *subject,
			    const struct stack *stack)
{
	const struct row_key key = ranking->key;
	SCOPED(buffer) name = { 0 };

	if (subject->thread)
		profile_describe_thread(ranking->profile, subject->thread, &name);
	else if (subject->value)
		return key.grouping == BY_PROCESS && subject->value[0] == '/' ?
			       text_basename(subject->value) :
			       subject->value;
	else if (subject->cause)
		buffer_printf(&name, "[no " LABEL_WAKER "] %s", subject->cause);
	else if (key.grouping == BY_LABEL)
		stack_describe_label(stack, key.label_key, &name);
	return name.size ? arena_take_text(&ranking->texts.arena, &name) : UNKNOWN_NAME;
}

static void add_whole_stack(struct ranking *ranking, const struct stack *stack)
{
	struct subject subject = subject_of_stack(stack, ranking->key);
	struct row *row = find_row(ranking, &ranking->rows, &subject);

	if (!row->subject.name)
		row->subject.name = name_row(ranking, &subject, stack);
	tally_add(&row->tally, stack, true);
	if (stack->process && stack->process->pid != UNKNOWN_ID &&
	    !table_get(&ranking->processes, (uintptr_t)stack->process)) {
		table_put(&ranking->processes, (uintptr_t)stack->process, row);
		row->process = stack->process;
		row->process_count++;
	}
}

void ranking_init(struct ranking *ranking, const struct profile *profile,
		  const struct stack_list *stacks, struct row_key key)
{
	*ranking = (struct ranking){ profile, key, .stacks = stacks };
	for (size_t i = 0; i < stacks->count; i++) {
		if (groups_code(key.grouping))
			add_code(ranking, stacks->items[i]);
		else
			add_whole_stack(ranking, stacks->items[i]);
	}
}

void ranking_deinit(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->all_rows.count; i++) {
		struct row *row = ranking->all_rows.items[i];

		free(row->callers.items);
		free(row->callees.items);
		free(row->lines.items);
	}
	free(ranking->all_rows.items);
	free(ranking->rows.items);
	table_deinit(&ranking->places);
	dictionary_deinit(&ranking->known);
	table_deinit(&ranking->processes);
	catalog_deinit(&ranking->texts);
}

void ranking_select(struct ranking *ranking,
		    bool (*is_wanted)(const struct subject *subject, const void *context),
		    const void *context)
{
	size_t count = ranking->rows.count;

	ranking->rows.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct row *row = ranking->rows.items[i];

		row->selected = is_wanted(&row->subject, context);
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

static void break_stack_down(struct ranking *ranking, const struct stack *stack,
			     enum breakdown breakdown)
{
	struct row *callee = NULL;
	size_t height = 0;

	for (const struct call *call = stack->leaf; call; call = call->caller) {
		struct row **rows = rows_at(ranking, call->location);

		for (size_t i = 0; i < call->location->function_count; i++, height++) {
			if (breakdown == INTO_CALLS && callee) {
				add_call(ranking, stack, rows[i], callee, height == 1);
			} else if (breakdown == INTO_LINES && rows[i]->selected) {
				struct subject line = subject_of(call->location, i, BY_LINE);

				tally_add(&find_row(ranking, &rows[i]->lines, &line)->tally, stack,
					  height == 0);
			}
			callee = rows[i];
		}
	}
}

void ranking_break_down(struct ranking *ranking, enum breakdown breakdown)
{
	for (size_t i = 0; i < ranking->stacks->count; i++)
		break_stack_down(ranking, ranking->stacks->items[i], breakdown);
}
