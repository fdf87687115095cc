#include "prof-record/sources/heap/blind_spots.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/cli.h"
#include "base/hash.h"
#include "elf/go_module.h"
#include "elf/symbol_entries.h"

static const char *const notices[HEAP_OBSTACLE_COUNT] = {
	[HEAP_STATIC] = "is statically linked, so its memory is not seen; link it dynamically, "
			"or see who first touches memory with -e page-faults",
	[HEAP_OF_GO] = "is written in Go, whose heap is not seen; have runtime/pprof write a heap "
		       "profile, which every filter reads",
	[HEAP_OWN_ALLOCATOR] =
		"has an allocator linked in, so at most what that maps is seen; build it with the "
		"C library's malloc, or with a shared allocator",
	[HEAP_OF_JVM] =
		"keeps its objects in the JVM's heap, which shows only as the blocks that it maps; "
		"jcmd's GC.class_histogram or Flight Recorder shows the objects",
	[HEAP_OF_V8] = "keeps its objects in V8's heap, and only native memory is seen; "
		       "node --heap-prof shows the objects",
	[HEAP_OF_PHP] = "keeps its objects in chunks of 2 MiB, each charged to whatever needed "
			"a new one, unless it runs with USE_ZEND_ALLOC=0",
	[HEAP_NOT_PRELOADED] = "has not loaded " HEAP_LIBRARY ", so its memory is not seen; it "
			       "must get LD_PRELOAD, and may not be set-user-ID",
	[HEAP_FILTERED] =
		"has a seccomp filter that may kill, so its memory and its children's is not "
		"seen from then on; turn its sandbox off, or see profpipe-memory(7)",
	[HEAP_BUSY] = "was left out while another recorder was reading its heap",
	[HEAP_UNREACHABLE] =
		"could not always reach the recorder, so blocks are missing; it needs two free "
		"descriptors, /proc, a high ulimit -f, and the recorder's network namespace",
};

void blind_spots_deinit(struct blind_spots *spots)
{
	for (size_t i = 0; i < HEAP_OBSTACLE_COUNT; i++)
		free(spots->programs[i]);
	table_deinit(&spots->examined);
}

void blind_spots_add(struct blind_spots *spots, enum heap_obstacle obstacle, const char *program)
{
	if (!spots->programs[obstacle])
		spots->programs[obstacle] = text_copy(program);
}

/* mimalloc is not among these, since Python has one, whose blocks the library does see. */
static bool defines_allocator(struct elf_file *elf)
{
	static const char *const names[] = { "malloc", "je_malloc", "_rjem_malloc", "tc_malloc" };
	struct symbol_entries symbols = { 0 };

	error_destroy(symbol_entries_load(
		elf, elf_find_section(elf, ".symtab") ?: elf_find_section(elf, ".dynsym"),
		&symbols));
	for (size_t i = 0; i < symbols.count; i++) {
		struct symbol_entry entry = symbol_entries_get(&symbols, i);

		if (entry.section == SHN_UNDEF || (entry.name[0] == '_' && entry.name[1] == 'Z'))
			continue;
		for (size_t each = 0; each < COUNT_OF(names); each++)
			if (!strcmp(entry.name, names[each]))
				return true;
	}
	return false;
}

void blind_spots_examine(struct blind_spots *spots, const char *path, bool has_library)
{
	AUTO(elf_file) elf = NULL;
	struct stat status;

	if (stat(path, &status) != 0)
		return;

	uint64_t key = hash_number(hash_number(status.st_dev, status.st_ino), has_library);

	if (table_get_number(&spots->examined, key))
		return;
	table_put_number(&spots->examined, key, true);
	error_destroy(elf_file_open(path, &elf));

	AUTO_FREE char *real_path = realpath(path, NULL);
	const char *name = text_basename(real_path ?: path);

	if (elf_is_go(elf))
		blind_spots_add(spots, HEAP_OF_GO, name);
	else if (!has_library)
		blind_spots_add(spots,
				elf && !elf_find_section(elf, ".interp") ? HEAP_STATIC :
									   HEAP_NOT_PRELOADED,
				name);
	else if (elf && defines_allocator(elf))
		blind_spots_add(spots, HEAP_OWN_ALLOCATOR, name);
}

void blind_spots_add_runtime(struct blind_spots *spots, const char *language)
{
	if (!strcmp(language, "java"))
		blind_spots_add(spots, HEAP_OF_JVM, language);
	else if (!strcmp(language, "node"))
		blind_spots_add(spots, HEAP_OF_V8, language);
	else if (!strcmp(language, "php") && strcmp(getenv("USE_ZEND_ALLOC") ?: "", "0") != 0)
		blind_spots_add(spots, HEAP_OF_PHP, language);
}

void blind_spots_read_ring(struct blind_spots *spots, const struct heap_ring *ring)
{
	char name[sizeof(*ring->unseen) + 1] = "";

	for (size_t i = 0; i < HEAP_OBSTACLE_COUNT; i++) {
		memcpy(name, ring->unseen[i], sizeof(*ring->unseen));
		if (name[0])
			blind_spots_add(spots, (enum heap_obstacle)i, name);
	}
}

void blind_spots_summarize(const struct blind_spots *spots)
{
	for (size_t i = 0; i < HEAP_OBSTACLE_COUNT; i++)
		if (spots->programs[i])
			cli_notice("%s %s", spots->programs[i], notices[i]);
}
