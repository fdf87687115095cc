#include "ranking.h"

#include <stdlib.h>

#include "wakers.h"

static struct row *find_row(struct ranking *ranking, struct rows *rows,
			    const struct subject *subject)
{
	const char *texts[] = { subject->module, subject->file, subject->value, subject->cause };
	const uint64_t numbers[] = { (uintptr_t)rows, subject->line, (uintptr_t)subject->thread,
				     (uintptr_t)subject->function };
	struct buffer *key = &ranking->key;

	key->size = 0;
	buffer_add(key, numbers, sizeof(numbers));
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		buffer_add_byte(key, texts[i] != NULL);
		if (texts[i])
			buffer_add(key, texts[i], strlen(texts[i]) + 1);
	}

	union dictionary_value *known = dictionary_at(&ranking->known, key->bytes, key->size);
	struct row *row = known->pointer;
	if (!row) {
		row = known->pointer = arena_allocate(&ranking->arena, 1, sizeof(*row));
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
	rows = arena_allocate(&ranking->arena, location->function_count, sizeof(*rows));
	for (size_t i = 0; i < location->function_count; i++) {
		struct subject subject = subject_of(location, i, ranking->grouping);

		rows[i] = find_row(ranking, &ranking->rows, &subject);
	}
	table_put(&ranking->places, location->index, rows);
	return rows;
}

/* Stacks without frames share the row of frames without names. */
static struct subject subject_of_nothing(const struct ranking *ranking)
{
	if (ranking->grouping == BY_MODULE)
		return (struct subject){ .module = UNKNOWN_NAME };
	return (struct subject){ .function = ranking->profile->unknown_function };
}

static void add_code(struct ranking *ranking, const struct stack *stack)
{
	if (!stack->leaf) {
		const struct subject nowhere = subject_of_nothing(ranking);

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
			    const struct stack *stack, struct row_key key)
{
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
	return name.size ? arena_copy_text(&ranking->arena, buffer_text(&name), name.size) :
			   UNKNOWN_NAME;
}

static void add_whole_stack(struct ranking *ranking, const struct stack *stack, struct row_key key)
{
	struct subject subject = subject_of_stack(stack, key);
	struct row *row = find_row(ranking, &ranking->rows, &subject);

	if (!row->subject.name)
		row->subject.name = name_row(ranking, &subject, stack, key);
	*PUSH(&row->stacks) = stack;
	tally_add(&row->tally, stack, true);
}

static size_t count_processes(const struct stack_list *stacks)
{
	SCOPED(table) seen = { 0 };

	for (size_t i = 0; i < stacks->count; i++)
		if (stacks->items[i]->process->pid != UNKNOWN_ID)
			table_put_number(&seen, (uintptr_t)stacks->items[i]->process, 1);
	return seen.count;
}

void ranking_init(struct ranking *ranking, const struct profile *profile,
		  const struct stack_list *stacks, struct row_key key)
{
	*ranking = (struct ranking){ .profile = profile, .grouping = key.grouping };
	for (size_t i = 0; i < (stacks ? stacks->count : profile->stacks.count); i++) {
		const struct stack *stack = stacks ? stacks->items[i] : &profile->stacks.items[i];

		*PUSH(&ranking->stacks) = stack;
		if (groups_code(key.grouping))
			add_code(ranking, stack);
		else
			add_whole_stack(ranking, stack, key);
	}
	for (size_t i = 0; key.grouping == BY_PROCESS && i < ranking->rows.count; i++)
		ranking->rows.items[i]->process_count =
			count_processes(&ranking->rows.items[i]->stacks);
}

void ranking_deinit(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->all_rows.count; i++) {
		struct row *row = ranking->all_rows.items[i];

		free(row->stacks.items);
		free(row->callers.items);
		free(row->callees.items);
		free(row->lines.items);
	}
	free(ranking->all_rows.items);
	free(ranking->stacks.items);
	free(ranking->rows.items);
	table_deinit(&ranking->places);
	dictionary_deinit(&ranking->known);
	buffer_deinit(&ranking->key);
	arena_deinit(&ranking->arena);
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

void ranking_add_calls(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->stacks.count; i++) {
		const struct stack *stack = ranking->stacks.items[i];
		struct row *callee = NULL;
		size_t height = 0;

		for (const struct call *call = stack->leaf; call; call = call->caller) {
			struct row **rows = rows_at(ranking, call->location);

			for (size_t j = 0; j < call->location->function_count; j++, height++) {
				if (callee)
					add_call(ranking, stack, rows[j], callee, height == 1);
				callee = rows[j];
			}
		}
	}
}

static void add_lines(struct ranking *ranking, const struct stack *stack, const struct call *call)
{
	struct row **rows = rows_at(ranking, call->location);

	for (size_t i = 0; i < call->location->function_count; i++) {
		if (!rows[i]->selected)
			continue;
		struct subject subject = subject_of(call->location, i, BY_LINE);

		tally_add(&find_row(ranking, &rows[i]->lines, &subject)->tally, stack,
			  call == stack->leaf && i == 0);
	}
}

void ranking_add_lines(struct ranking *ranking)
{
	for (size_t i = 0; i < ranking->stacks.count; i++) {
		const struct stack *stack = ranking->stacks.items[i];

		for (const struct call *call = stack->leaf; call; call = call->caller)
			add_lines(ranking, stack, call);
	}
}
