/*
 * step-runtime all|sp-and-pc|damaged TID STOPS STEPS
 *
 * Stops a thread of a JVM or of node at STOPS moments, and from each runs it for STEPS single
 * instructions. Prints its folded stack after every one, so that a test meets the prologues,
 * epilogues and stubs which sampling would take hours to hit.
 *
 * `sp-and-pc` knows only the registers that a blocked thread shows. `damaged` fuzzes the reader: it
 * changes words at random in what is read from the target, and prints nothing.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/ptrace.h"
#include "prof-record/host/procfs.h"
#include "runtimes/join.h"

enum { MAX_WALK_DEPTH = 4096, COPY_SIZE = 1 << 17 };

struct code_region {
	struct address_range range;
	char *path;
	struct elf_file *elf;
	struct site_table *table;
	uint64_t bias;
};

struct stepped_thread {
	pid_t tid;
	bool sp_and_pc_only;
	long damage; /* one word in so many is changed; 0 for none */
	struct memory_source source;
	struct target_memory memory;
	struct code_map map;
	struct {
		struct code_region *items;
		size_t count;
		size_t capacity;
	} regions;
	struct runtime *runtime;
};

static void damage_words(const struct stepped_thread *thread, uint8_t *bytes, size_t size)
{
	size_t count = size / sizeof(uint64_t);

	for (size_t i = (size_t)(random() % thread->damage); i < count;
	     i += (size_t)(random() % thread->damage) + 1) {
		uint8_t *word = bytes + i * sizeof(uint64_t);

		if (random() % 3 == 0)
			word[random() % 8] = (uint8_t)random();
		else if (random() % 2)
			memmove(word, bytes + (size_t)random() % count * sizeof(uint64_t), 8);
		else
			memset(word + random() % 2 * 4, random() % 2 ? 0xff : 0x7f, 4);
	}
}

static size_t read_target(struct memory_source *source, const struct iovec *local,
			  const struct iovec *remote, size_t count)
{
	struct stepped_thread *thread = CONTAINER_OF(source, struct stepped_thread, source);
	ssize_t left = process_vm_readv(thread->tid, local, count, remote, count, 0);
	size_t done = 0;

	for (; done < count && left >= (ssize_t)local[done].iov_len; done++) {
		left -= (ssize_t)local[done].iov_len;
		if (thread->damage)
			damage_words(thread, local[done].iov_base, local[done].iov_len);
	}
	return done;
}

static bool locate(struct code_map *map, uint64_t pc, struct code_place *place)
{
	struct stepped_thread *thread = CONTAINER_OF(map, struct stepped_thread, map);

	for (size_t i = 0; i < thread->regions.count; i++) {
		struct code_region *region = &thread->regions.items[i];

		if (address_range_holds(region->range, pc)) {
			*place = (struct code_place){ region->table, pc - region->bias, true,
						      region };
			return true;
		}
	}
	return false;
}

static void add_region(struct stepped_thread *thread, const struct observed_mapping *mapping)
{
	struct code_region region = { .range = { mapping->start, mapping->start + mapping->size } };
	struct code_place place;

	if (locate(&thread->map, region.range.start, &place) &&
	    locate(&thread->map, region.range.end - 1, &place))
		return;
	region.path = text_copy(mapping->path);
	error_destroy(elf_file_open(region.path, &region.elf));
	for (size_t i = 0; region.elf && !region.table && i < region.elf->segment_count; i++) {
		const struct elf_segment *segment = &region.elf->segments[i];

		if (segment->type == PT_LOAD && segment->flags & PF_X) {
			region.bias = mapping->start - mapping->file_offset + segment->offset -
				      segment->address;
			region.table = site_table_create(region.elf);
		}
	}
	*PUSH(&thread->regions) = region;
}

static void find_regions(struct stepped_thread *thread)
{
	SCOPED(buffer) text = { 0 };
	struct observed_mapping mapping;

	procfs_read(&text, "/proc/%d/maps", thread->tid);
	for (char *rest = buffer_text(&text); rest;)
		if (procfs_parse_mapping(strsep(&rest, "\n"), &mapping))
			add_region(thread, &mapping);
}

/* V8 maps part of its file a second time, and smaller, near the code that it generates. */
static void open_runtime(struct stepped_thread *thread)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < thread->regions.count; i++) {
		const struct code_region *region = &thread->regions.items[i];
		uint64_t size = region->range.end - region->range.start;
		SCOPED(runtime_image) image = { .elf = region->elf,
						.path = region->path,
						.bias = region->bias,
						.is_main = true };
		const struct runtime_kind *kind = image.elf ? runtime_recognize(&image) : NULL;

		if (!kind || size <= largest)
			continue;
		largest = size;
		runtime_destroy(TAKE(thread->runtime));
		AUTO(error) error = runtime_open(kind, &image, &thread->memory, &thread->runtime);

		if (error)
			fprintf(stderr, "%s\n", error->message);
	}
	if (!thread->runtime)
		exit(1);
}

static void print_stack(const struct runtime_join *join)
{
	printf("%s", join->is_truncated ? "[truncated];" : "");
	for (size_t i = join->count; i--;) {
		const struct joined_frame *frame = &join->items[i];

		if (frame->script) {
			printf("%s:%u", frame->script->function, frame->script->line);
		} else {
			const struct code_region *region = frame->native->place.owner;

			printf("%s@%" PRIx64, text_basename(region->path),
			       frame->native->place.address);
		}
		printf("%s", i ? ";" : "");
	}
	puts(" 1");
}

static void read_stack(struct stepped_thread *thread)
{
	static struct walked_frame frames[MAX_WALK_DEPTH];
	static uint8_t copy[COPY_SIZE];
	struct runtime *runtime = thread->runtime;
	struct ptrace_state state;

	if (!ptrace_read_state(thread->tid, &state))
		exit(1);
	uint64_t sp = registers_sp(&state.registers);

	if (thread->sp_and_pc_only)
		state.registers = registers_from_sp_and_pc(sp, registers_pc(&state.registers));
	ssize_t size = process_vm_readv(thread->tid, &(struct iovec){ copy, sizeof(copy) }, 1,
					&(struct iovec){ (void *)sp, sizeof(copy) }, 1, 0);
	struct stack stack = { .first = { sp, copy, size < 0 ? 0 : (size_t)size } };
	struct runtime_thread subject = { thread->tid, &state.registers };
	struct walk walk = { .arch = arch_host(), .frames = frames, .capacity = MAX_WALK_DEPTH };
	SCOPED(runtime_stack) captured = { 0 };
	SCOPED(runtime_join) join = { 0 };

	if (thread->damage)
		damage_words(thread, copy, stack.first.size);
	target_memory_refresh(&thread->memory);
	if (runtime->kind->capture)
		runtime->kind->capture(runtime, &subject, &captured);
	walk.hook = runtime_join_begin(&join, runtime, &subject, &captured);
	walk_stack(&walk, &thread->map, &state.registers, &stack);
	runtime_join_finish(&join, &walk, getenv("KEEP_NATIVE"));
	if (!thread->damage)
		print_stack(&join);
}

/* Waits for the stop that was asked for, and passes on the signals that come first. */
static void wait_for_trap(pid_t tid, enum __ptrace_request resume)
{
	int status;

	while (waitpid(tid, &status, __WALL) == tid && WIFSTOPPED(status)) {
		if (WSTOPSIG(status) == SIGTRAP)
			return;
		ptrace(resume, tid, NULL, (void *)(intptr_t)WSTOPSIG(status));
		if (resume == PTRACE_CONT)
			ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	}
	exit(1);
}

static void stepped_thread_deinit(struct stepped_thread *thread)
{
	runtime_destroy(thread->runtime);
	target_memory_deinit(&thread->memory);
	for (size_t i = 0; i < thread->regions.count; i++) {
		site_table_destroy(thread->regions.items[i].table);
		elf_file_destroy(thread->regions.items[i].elf);
		free(thread->regions.items[i].path);
	}
	free(thread->regions.items);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	SCOPED(stepped_thread) thread = { .tid = (pid_t)strtol(argv[2], NULL, 10),
					  .sp_and_pc_only = strcmp(argv[1], "sp-and-pc") == 0,
					  .source.read = read_target,
					  .map.locate = locate };
	long steps = strtol(argv[4], NULL, 10);
	long stops = strtol(argv[3], NULL, 10);

	thread.memory.source = &thread.source;
	if (ptrace(PTRACE_SEIZE, thread.tid, NULL, NULL))
		return 1;
	for (long stop = 0; stop < stops; stop++) {
		ptrace(PTRACE_INTERRUPT, thread.tid, NULL, NULL);
		wait_for_trap(thread.tid, PTRACE_CONT);
		find_regions(&thread);
		/* What a reader has cached it does not read again, so the fuzzer renews it. */
		if (!thread.runtime || (thread.damage && stop % 8 == 0))
			open_runtime(&thread);
		for (long step = 0; step < steps; step++) {
			thread.damage = strcmp(argv[1], "damaged") == 0 ? 64L << random() % 14 : 0;
			read_stack(&thread);
			ptrace(PTRACE_SINGLESTEP, thread.tid, NULL, NULL);
			wait_for_trap(thread.tid, PTRACE_SINGLESTEP);
		}
		ptrace(PTRACE_CONT, thread.tid, NULL, NULL);
		usleep(2000);
	}
	return 0;
}
