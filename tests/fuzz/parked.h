/* Real programs that lie parked, and a view of their memory that is damaged as it is read. */
#pragma once

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/hash.h"
#include "elf/go_module.h"
#include "host/live.h"
#include "runtimes/runtime.h"

enum { MAX_DAMAGES = 8 };

struct target {
	pid_t pid;
	int input;
	FILE *output;
	char *line; /* the last of its output */
	size_t line_capacity;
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
	target->input = input[1];
	target->output = fdopen(output[0], "r");
}

static bool read_line(struct target *target)
{
	return getline(&target->line, &target->line_capacity, target->output) > 0;
}

/* The first file that is mapped is the executable. It, or a library, must hold a runtime. */
static void find_image(struct target *target)
{
	AUTO_FREE char *maps_path = text_format("/proc/%d/maps", target->pid);
	FILE *maps = fopen(maps_path, "r");
	struct runtime_image *image = &target->image;
	char line[4096];

	for (size_t files = 0; fgets(line, sizeof(line), maps);) {
		char *path = strchr(line, '/');

		if (!path || !strstr(line, " 00000000 ") ||
		    (files++ && !runtime_may_be_library(path)))
			continue;
		path[strcspn(path, "\n")] = 0;
		if (elf_file_open(path, &image->elf))
			abort();
		image->path = image->elf->name;
		image->is_main = files == 1;
		image->bias = image->elf->type == ET_DYN ? strtoull(line, NULL, 16) : 0;
		if (elf_is_go(image->elf) || runtime_recognize(image)) {
			fclose(maps);
			return;
		}
		elf_file_destroy(image->elf);
	}
	abort();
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

static void begin_damage(struct damaged_memory *memory, struct cursor input)
{
	for (; cursor_left(&input) && memory->count < MAX_DAMAGES; memory->count++)
		cursor_copy(&input, sizeof(struct damage), &memory->damages[memory->count]);
}
