#include <sys/mman.h>
#include <unistd.h>

#include "process/perf_map.h"
#include "unit/check.h"

struct fixture {
	int file;
	struct perf_map *map;
	struct catalog catalog;
};

static struct fixture fixture_create(void)
{
	int file = memfd_create("map", 0);

	return (struct fixture){ .file = file, .map = perf_map_create(dup(file)) };
}

static void fixture_deinit(struct fixture *fixture)
{
	perf_map_destroy(fixture->map);
	catalog_deinit(&fixture->catalog);
	close(fixture->file);
}

static const char *name_at(struct fixture *fixture, uint64_t address)
{
	CHECK_OK(perf_map_update(fixture->map, INT64_MAX, &(int64_t){ 0 }));

	const struct frame *frame = perf_map_frame(fixture->map, address, &fixture->catalog);
	return frame ? frame->name : "none";
}

TEST(lines_as_runtimes_write_them)
{
	SCOPED(fixture) fixture = fixture_create();

	dprintf(fixture.file, "1000 10 JS:*f a.js:1\n0x00002000 0x00000010 void A.b(int)\r\n\n"
			      "junk\n30 1x no\n3000 10\n4A00  10  spaced\n");
	CHECK_TEXT(name_at(&fixture, 0x100f), "JS:*f a.js:1");
	CHECK_TEXT(name_at(&fixture, 0x1010), "none");
	CHECK_TEXT(name_at(&fixture, 0x2000), "void A.b(int)");
	CHECK_TEXT(name_at(&fixture, 0x30), "none");
	CHECK_TEXT(name_at(&fixture, 0x3000), "none");
	CHECK_TEXT(name_at(&fixture, 0x4a00), "spaced");
}

TEST(a_line_counts_once_it_is_whole)
{
	SCOPED(fixture) fixture = fixture_create();

	dprintf(fixture.file, "1000 10 ha");
	CHECK_TEXT(name_at(&fixture, 0x1000), "none");
	dprintf(fixture.file, "lf\n");
	CHECK_TEXT(name_at(&fixture, 0x1000), "half");
}

TEST(no_part_of_a_long_line_counts)
{
	SCOPED(fixture) fixture = fixture_create();

	dprintf(fixture.file, "%-*s2000 10 tail\n3000 10 next\n", PERF_MAP_MAX_LINE_SIZE,
		"1000 10 long");
	CHECK_TEXT(name_at(&fixture, 0x2000), "none");
	CHECK_TEXT(name_at(&fixture, 0x3000), "next");
}

TEST(the_latest_line_wins)
{
	SCOPED(fixture) fixture = fixture_create();

	for (int round = 0; round < 3; round++) {
		for (int i = 1000; i > 0; i--)
			dprintf(fixture.file, "%x 100 round %d\n", i * 0x100 - round * 8, round);
		CHECK_EQUAL(name_at(&fixture, 0x180)[6], '0' + round);
		CHECK_EQUAL(name_at(&fixture, 0x3e080)[6], '0' + round);
	}
}

TEST(a_map_that_is_written_anew_is_read_anew)
{
	SCOPED(fixture) fixture = fixture_create();

	dprintf(fixture.file, "1000 10 old\n");
	CHECK_TEXT(name_at(&fixture, 0x1000), "old");
	lseek(fixture.file, 0, SEEK_SET);
	dprintf(fixture.file, "1000 10 new\n2000 10 more\n");
	CHECK_TEXT(name_at(&fixture, 0x1000), "new");
}

TEST(too_many_functions_are_refused)
{
	SCOPED(fixture) fixture = fixture_create();
	FILE *file = fdopen(dup(fixture.file), "w");

	for (int i = 0; i < 2 * PERF_MAP_MAX_FUNCTIONS; i++)
		fprintf(file, "%x 1 f\n", i);
	fclose(file);
	CHECK_ERROR(perf_map_update(fixture.map, INT64_MAX, &(int64_t){ 0 }),
		    "limit of 500000 functions");
}

static void write_words(const struct fixture *fixture, const uint64_t *words, size_t size)
{
	CHECK(write(fixture->file, words, size) == (ssize_t)size);
}

#define PAIR(first, second) ((uint64_t)(second) << 32 | (first))
#define WRITE_WORDS(fixture, ...) \
	write_words(fixture, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

TEST(a_jitdump_names_code_once_its_record_is_whole_and_follows_it_when_it_moves)
{
	SCOPED(fixture) fixture = fixture_create();

	WRITE_WORDS(&fixture, PAIR(0x4A695444, 1), PAIR(40, 62), 0, 0, 0);
	WRITE_WORDS(&fixture, PAIR(2, 32), 0, 0x1000, 0);
	WRITE_WORDS(&fixture, PAIR(0, 72), 0, 0, 0x1000, 0x1000, 8, 1, 'f');
	CHECK_TEXT(name_at(&fixture, 0x1007), "none");
	WRITE_WORDS(&fixture, 0xc3);
	CHECK_TEXT(name_at(&fixture, 0x1007), "f");
	CHECK_TEXT(name_at(&fixture, 0x1008), "none");

	WRITE_WORDS(&fixture, PAIR(1, 64), 0, 0, 0x2000, 0x1000, 0x2000, 8, 1);
	WRITE_WORDS(&fixture, PAIR(0, 72), 0, 0, 0x1000, 0x1000, 8, 2, 'g', 0xc3);
	WRITE_WORDS(&fixture, PAIR(1, 64), 0, 0, 0x3000, 0x2000, 0x3000, 8, 1);
	CHECK_TEXT(name_at(&fixture, 0x1000), "g");
	CHECK_TEXT(name_at(&fixture, 0x3000), "f");
}
