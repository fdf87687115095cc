/* Threads and their stacks, as a debugger prints them. Each paragraph ends with an empty line. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "decode.h"
#include "formats/input.h"
#include "stack_groups.h"
#include "stream/wait_labels.h"

enum { LINE_WIDTH = 80, MAX_TASKS_NAMED = 20 };

static void print_thread(struct buffer *text, const struct thread *thread)
{
	if (thread->tid != UNKNOWN_ID)
		buffer_printf(text, " %" PRId32, thread->tid);
	if (thread->comm) {
		buffer_add_text(text, " \"");
		escape_printable(text, thread->comm);
		buffer_add_byte(text, '"');
	}
}

static void print_members(struct buffer *text, const struct stack_group *group)
{
	size_t count = group->threads.count;
	size_t named = group->is_of_tasks ? MIN(count, MAX_TASKS_NAMED) : count;
	size_t line_start = text->size;

	if (count == 1)
		buffer_add_text(text, group->is_of_tasks ? "Task" : "Thread");
	else
		buffer_printf(text, "%zu %s:", count, group->is_of_tasks ? "tasks" : "threads");
	for (size_t i = 0; i < named; i++) {
		SCOPED(buffer) member = { 0 };

		print_thread(&member, group->threads.items[i]);
		if (i + 1 < count)
			buffer_add_byte(&member, ',');
		if (i && text->size - line_start + member.size > LINE_WIDTH) {
			line_start = text->size + 1;
			buffer_add_text(text, "\n   ");
		}
		buffer_add(text, member.bytes, member.size);
	}
	if (named < count)
		buffer_add_text(text, " ...");
	buffer_add_byte(text, '\n');
}

/* NULL unless the group waits for a lock of which a thread that is known is the holder. */
static const struct thread *find_holder(const struct process_groups *process,
					const struct stack_group *group)
{
	const char *holder = label_set_find(group->labels, LABEL_HOLDER);

	return holder ? table_get(&process->threads, strtoull(holder, NULL, 10)) : NULL;
}

static void print_wait(struct buffer *text, const struct process_groups *process,
		       const struct stack_group *group)
{
	const char *holder_id = label_set_find(group->labels, LABEL_HOLDER);
	const struct thread *holder = find_holder(process, group);
	const char *lock = label_set_find(group->labels, LABEL_LOCK);
	bool is_join = holder_id && !strcmp(lock, LOCK_JOIN);

	buffer_add_text(text, " waits for ");
	escape_printable(text, is_join ? "the end of" : lock);
	if (holder_id)
		buffer_add_text(text, is_join ? " thread" : ", held by thread");
	if (holder) {
		print_thread(text, holder);
	} else if (holder_id) {
		buffer_add_byte(text, ' ');
		escape_printable(text, holder_id);
	}
	if (label_set_find(group->labels, LABEL_HOLDER_GONE))
		buffer_add_text(text, ", which has ended or was left behind by a fork");
	buffer_add_byte(text, '\n');
}

static bool waits_for_lock(const struct stack_group *group)
{
	return label_set_find(group->labels, LABEL_LOCK);
}

static bool is_wait_label(const char *key)
{
	return !strcmp(key, LABEL_LOCK) || !strcmp(key, LABEL_HOLDER) ||
	       !strcmp(key, LABEL_HOLDER_GONE) || !strcmp(key, LABEL_DEADLOCK);
}

static void print_state(struct buffer *text, const struct stack_group *group)
{
	const char *state = thread_state_name(group->state);

	buffer_printf(text, "  %s", state ? state : "in an unknown state");
	if (group->syscall) {
		buffer_add_text(text, " in ");
		escape_printable(text, group->syscall);
	}
	if (group->samples != group->threads.count)
		buffer_printf(text, ", %" PRIu64 " samples", group->samples);
	for (size_t i = 0; group->labels && i < group->labels->count; i++) {
		const struct label *label = &group->labels->labels[i];

		if (waits_for_lock(group) && is_wait_label(label->key))
			continue;
		buffer_add_text(text, ", ");
		escape_printable(text, label->key);
		buffer_add_byte(text, '=');
		escape_printable(text, label->value);
	}
	buffer_add_byte(text, '\n');
}

static void print_group(struct buffer *text, const struct process_groups *process,
			const struct stack_group *group)
{
	print_members(text, group);
	print_state(text, group);
	if (waits_for_lock(group)) {
		buffer_add_byte(text, ' ');
		print_wait(text, process, group);
	}
	buffer_printf(text, "%s\n", group->frames);
}

static bool is_deadlocked(const struct stack_group *group)
{
	return waits_for_lock(group) && label_set_find(group->labels, LABEL_DEADLOCK);
}

/* Follows the holders from `thread` on, and takes each out of `waiters`. */
static void print_cycle(struct buffer *text, const struct process_groups *process,
			struct table *waiters, const struct thread *thread)
{
	buffer_add_text(text, "Deadlock:\n");
	for (const struct stack_group *group;
	     thread && (group = table_get(waiters, (uint32_t)thread->tid));
	     thread = find_holder(process, group)) {
		table_remove(waiters, (uint32_t)thread->tid);
		buffer_add_text(text, "  thread");
		print_thread(text, thread);
		print_wait(text, process, group);
	}
	buffer_add_byte(text, '\n');
}

/* Each thread of a cycle waits for another holder, so it is alone in its group. */
static void print_deadlocks(struct buffer *text, const struct process_groups *process)
{
	SCOPED(table) waiters = { 0 };

	for (size_t i = 0; i < process->groups.count; i++) {
		const struct stack_group *group = process->groups.items[i];

		if (is_deadlocked(group))
			table_put(&waiters, (uint32_t)group->threads.items[0]->tid, group);
	}
	for (size_t i = 0; i < process->groups.count; i++) {
		const struct thread *thread = process->groups.items[i]->threads.items[0];

		if (table_get(&waiters, (uint32_t)thread->tid))
			print_cycle(text, process, &waiters, thread);
	}
}

static void print_process(struct buffer *text, const struct process_groups *process)
{
	if (process->groups.count && process->pid != UNKNOWN_ID) {
		buffer_printf(text, "Process %" PRId32 "%s", process->pid,
			      process->command ? ": " : "");
		escape_printable(text, process->command ? process->command : "");
		buffer_add_text(text, "\n\n");
	}
	for (size_t i = 0; i < process->groups.count; i++)
		print_group(text, process, process->groups.items[i]);
	print_deadlocks(text, process);
}

struct error *decode_to_backtraces(struct inputs *inputs, struct output *output)
{
	AUTO(reader) reader = input_open(inputs, NULL);
	SCOPED(stack_groups) all = { 0 };
	struct error *error;
	struct event event;

	while (!(error = reader_next(reader, &event)) && event.type != EVENT_DONE)
		stack_groups_add(&all, &event);
	for (size_t i = 0; i < all.processes.count; i++)
		print_process(&output->buffer, all.processes.items[i]);
	if (output->buffer.size) /* the empty line after the last paragraph */
		output->buffer.size--;
	return error;
}
