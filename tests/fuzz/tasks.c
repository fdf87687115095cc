/*
 * The readers of goroutines and asyncio tasks, on parked programs whose memory the input damages as
 * it is read. Made-up memory would never get past the search for the tasks.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/hash.h"
#include "elf/go_module.h"
#include "host/live.h"
#include "runtimes/user_tasks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

enum { MAX_DAMAGES = 8 };

/* The input's first byte chooses one. tasks.seed.sh builds the first. */
static const char *const commands[] = {
	"exec \"$BUILD/fuzz/parked\"",
	"exec /usr/bin/python3 \"$FIXTURES/tasks/parked.py\"",
	"exec \"$JUDGES/python/3.9/bin/python3\" \"$FIXTURES/tasks/parked.py\"",
	"exec \"$JUDGES/python/3.14t/bin/python3\" \"$FIXTURES/tasks/parked.py\"",
};

struct target {
	pid_t pid;
	struct runtime_image image; /* without a file if the program is missing */
};

/* Hits one word in 2 to the `rarity`, chosen by the `salt`. */
struct damage {
	uint8_t rarity;
	uint8_t salt;
	uint8_t kind;
	int8_t amount;
};

struct damaged_memory {
	struct memory_source source;
	pid_t pid;
	struct damage damages[MAX_DAMAGES];
	size_t count;
};

static void start_target(struct target *target, const char *command)
{
	int input[2], output[2];
	char line[4096] = "";

	if (pipe(input) || pipe(output) || (target->pid = fork()) < 0)
		abort();
	if (!target->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(1);
	}
	close(output[1]);
	for (FILE *said = fdopen(output[0], "r"); strcmp(line, "ready\n") != 0;)
		if (!fgets(line, sizeof(line), said))
			return;

	AUTO_FREE char *program = text_format("/proc/%d/exe", target->pid);
	AUTO_FREE char *maps_path = text_format("/proc/%d/maps", target->pid);
	FILE *maps = fopen(maps_path, "r");

	if (elf_file_open(program, &target->image.elf))
		abort();
	while (fgets(line, sizeof(line), maps) && !strchr(line, '/'))
		continue;
	fclose(maps);
	target->image.path = command;
	target->image.bias = target->image.elf->type == ET_DYN ? strtoull(line, NULL, 16) : 0;
}

static uint64_t damage_word(const struct damage *damage, uint64_t word, uint64_t address,
			    uint64_t previous)
{
	uint64_t amount = (uint64_t)damage->amount;
	const uint64_t results[] = {
		amount,	  word + amount,       word + 8 * amount, word ^ UINT64_C(1) << amount % 64,
		previous, address + 8 * amount
	};

	return results[damage->kind % COUNT_OF(results)];
}

static void damage_range(const struct damaged_memory *memory, uint64_t address, uint8_t *bytes,
			 size_t size)
{
	uint64_t previous = 0;

	for (size_t at = 0; at + sizeof(previous) <= size; at += sizeof(previous)) {
		uint64_t word;

		memcpy(&word, bytes + at, sizeof(word));
		for (const struct damage *damage = memory->damages;
		     damage < memory->damages + memory->count; damage++)
			if (hash_number(damage->salt, address + at) %
				    (UINT64_C(1) << damage->rarity % 16) ==
			    0)
				word = damage_word(damage, word, address + at, previous);
		memcpy(bytes + at, &word, sizeof(word));
		previous = word ?: previous;
	}
}

static size_t read_damaged(struct memory_source *source, const struct iovec *local,
			   const struct iovec *remote, size_t count)
{
	const struct damaged_memory *memory = CONTAINER_OF(source, struct damaged_memory, source);

	count = live_host()->read_memory(live_host(), memory->pid, local, remote, count);
	for (size_t i = 0; i < count; i++)
		damage_range(memory, (uintptr_t)remote[i].iov_base, local[i].iov_base,
			     local[i].iov_len);
	return count;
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
		start_target(target, commands[index]);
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
	for (; cursor_left(&input) && memory.count < MAX_DAMAGES; memory.count++)
		cursor_copy(&input, sizeof(struct damage), &memory.damages[memory.count]);
	reader->read(reader, &pass);
	reader->destroy(reader);
	return 0;
}
