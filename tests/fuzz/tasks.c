/*
 * The readers of goroutines and asyncio tasks, on parked programs whose memory the input damages as
 * it is read. Made-up memory would never get past the search for the tasks.
 */
#include "fuzz/parked.h"
#include "runtimes/user_tasks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The input's first byte chooses one. tasks.seed.sh builds the first. */
static const char *const commands[] = {
	"exec \"$BUILD/fuzz/parked\"",
	"exec /usr/bin/python3 \"$FIXTURES/tasks/parked.py\"",
	"exec \"$JUDGES/python/3.9/bin/python3\" \"$FIXTURES/tasks/parked.py\"",
	"exec \"$JUDGES/python/3.14t/bin/python3\" \"$FIXTURES/tasks/parked.py\"",
};

static void park(struct target *target, const char *command)
{
	start_target(target, command);
	while (read_line(target))
		if (!strcmp(target->line, "ready\n")) {
			find_image(target);
			return;
		}
}

static bool renew_none(struct user_task_pass *pass UNUSED, uint64_t wait UNUSED)
{
	return false;
}

/* Reads all that the task points to, for the sanitizer to see. */
static void touch(struct user_task_pass *pass, const struct user_task *task)
{
	uint64_t hash = hash_text(hash_text(0, task->name), task->reason);

	hash = hash_bytes(hash, task->labels.next, cursor_left(&task->labels));
	hash = hash_bytes(hash, task->stack.bytes, task->stack.size);
	for (size_t i = 0; task->script && i < task->script->count; i++)
		hash = hash_text(hash_text(hash, task->script->items[i].function),
				 task->script->items[i].file);
	pass->random = hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct target targets[COUNT_OF(commands)];
	struct cursor input = cursor_over(bytes, size);
	size_t index = cursor_u8(&input) % COUNT_OF(commands);
	uint8_t flags = cursor_u8(&input);
	struct target *target = &targets[index];

	if (!target->pid)
		park(target, commands[index]);
	if (!target->image.elf)
		return 0;

	struct damaged_memory memory = { .source.read = read_damaged, .pid = target->pid };
	struct user_task_pass pass = { renew_none, touch, .wants_all = flags & 1, .time = INT64_MAX,
				       .inner_pid = target->pid };
	struct user_task_reader *reader = NULL;

	if ((elf_is_go(target->image.elf) ? goroutines_open :
					    asyncio_open)(&target->image, &memory.source, &reader))
		abort();
	if (flags & 2) {
		reader->read(reader, &pass);
		if (!pass.count)
			abort();
	}
	begin_damage(&memory, input);
	reader->read(reader, &pass);
	reader->destroy(reader);
	return 0;
}
