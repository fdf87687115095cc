#include "stack_groups.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/hash.h"
#include "stream/wait_labels.h"

void stack_groups_deinit(struct stack_groups *all)
{
	for (size_t i = 0; i < all->processes.count; i++) {
		struct process_groups *process = all->processes.items[i];

		for (size_t j = 0; j < process->groups.count; j++)
			free(process->groups.items[j]->threads.items);
		free(process->groups.items);
		table_deinit(&process->threads);
	}
	free(all->processes.items);
	catalog_deinit(&all->catalog);
	dictionary_deinit(&all->processes_by_id);
	dictionary_deinit(&all->stack_texts);
	dictionary_deinit(&all->groups_by_content);
	dictionary_deinit(&all->members);
	dictionary_deinit(&all->groups_by_sample);
}

static struct process_groups *find_process(struct stack_groups *all, uint64_t recording_id,
					   int32_t pid)
{
	union dictionary_value *known =
		DICTIONARY_AT(&all->processes_by_id, recording_id, (uint32_t)pid);

	if (!known->pointer) {
		struct process_groups *process =
			arena_allocate(&all->catalog.arena, 1, sizeof(*process));

		process->pid = pid;
		known->pointer = *PUSH(&all->processes) = process;
	}
	return known->pointer;
}

/* All but the name of a task, which is no reason for a group of its own. */
static const struct label_set *shared_labels(struct catalog *catalog, const struct label_set *set)
{
	struct label labels[MAX_LABELS];
	size_t count = 0;

	for (size_t i = 0; set && i < set->count; i++)
		if (strcmp(set->labels[i].key, LABEL_TASK) != 0)
			labels[count++] = set->labels[i];
	return catalog_labels(catalog, labels, count);
}

static void print_place(struct buffer *text, const struct frame *frame, const struct symbol *symbol)
{
	if (symbol->file) {
		buffer_add_text(text, " at ");
		escape_printable(text, symbol->file);
		if (symbol->line)
			buffer_printf(text, ":%" PRIu32, symbol->line);
	} else if (frame->module) {
		buffer_add_text(text, " from ");
		escape_printable(text, frame->module->path);
	}
}

/* The functions of a stack, leaf first and numbered. */
static void print_frames(struct buffer *text, const struct sample *sample)
{
	size_t number = 0;

	for (size_t i = sample->depth; i-- > 0;) {
		const struct frame *frame = sample->frames[i];

		for (size_t j = 0; j < frame_function_count(frame); j++) {
			struct symbol symbol = frame_function(frame, j);

			buffer_printf(text, "  #%-2zu ", number++);
			escape_printable(text, symbol.function);
			print_place(text, frame, &symbol);
			buffer_add_text(text, frame_function_is_inlined(frame, j) ? " (inlined)\n" :
										    "\n");
		}
	}
}

/* Stacks that read the same are alike, even if their addresses differ. */
static struct stack_group *find_group(struct stack_groups *all, struct process_groups *process,
				      const struct sample *sample)
{
	SCOPED(buffer) text = { 0 };

	print_frames(&text, sample);

	struct stack_group draft = {
		.frames = dictionary_key(dictionary_at_text(&all->stack_texts, buffer_text(&text))),
		.state = sample->state,
		.syscall = catalog_text(&all->catalog, sample->syscall),
		.labels = shared_labels(&all->catalog, sample->labels),
		.is_of_tasks = label_set_find(sample->labels, LABEL_TASK),
	};
	union dictionary_value *known = DICTIONARY_AT(
		&all->groups_by_content, (uintptr_t)process, (uintptr_t)draft.frames, draft.state,
		(uintptr_t)draft.syscall, (uintptr_t)draft.labels, draft.is_of_tasks);

	if (!known->pointer)
		known->pointer = *PUSH(&process->groups) =
			arena_copy(&all->catalog.arena, &draft, sizeof(draft));
	return known->pointer;
}

static struct stack_group *enter_thread(struct stack_groups *all, const struct sample *sample)
{
	struct thread member = *sample->thread;

	member.comm = label_set_find(sample->labels, LABEL_TASK) ?: member.comm;

	const struct thread *thread = catalog_thread(&all->catalog, &member);
	struct process_groups *process = find_process(all, thread->recording_id, thread->pid);
	struct stack_group *group = find_group(all, process, sample);

	if (!DICTIONARY_AT(&all->members, (uintptr_t)group, (uintptr_t)thread)->number++)
		*PUSH(&group->threads) = thread;
	table_put(&process->threads, (uint32_t)thread->tid, thread);
	return group;
}

static void add_sample(struct stack_groups *all, const struct sample *sample)
{
	uint64_t stack = hash_frames(hash_text(sample->state, sample->syscall), sample->frames,
				     sample->depth);
	union dictionary_value *known =
		DICTIONARY_AT(&all->groups_by_sample, stack, sample->thread->fingerprint,
			      sample->labels ? sample->labels->fingerprint : 0);

	if (!known->pointer)
		known->pointer = enter_thread(all, sample);
	((struct stack_group *)known->pointer)->samples += sample->count;
}

void stack_groups_add(struct stack_groups *all, const struct event *event)
{
	const struct process_info *info = &event->process;

	if (event->type == EVENT_SAMPLE)
		add_sample(all, &event->sample);
	else if (event->type == EVENT_PROCESS)
		find_process(all, info->recording_id, info->pid)->command =
			catalog_text(&all->catalog, info->command ? info->command : info->program);
}
