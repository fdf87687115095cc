/* Names stay in the file until a sample needs them, so memory follows the code that is alive. */
#include "process/perf_map.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "elf/ranges.h"

enum { TAIL_SIZE = 256, MIN_RECENT = 256, MAX_SORTED_FOR_A_MOVE = 1024 };

/* The jitdump format is in tools/perf/Documentation of the kernel's source. */
enum { JITDUMP_MAGIC = 0x4A695444, JITDUMP_FLAGS_OFFSET = 32, JITDUMP_ARCH_TIMESTAMP = 1 };
enum { JIT_CODE_LOAD, JIT_CODE_MOVE };
enum { RECORD_HEADER_SIZE = 16, RECORD_FIELDS_SIZE = 64 /* all but the name */ };

struct jitdump_record {
	uint64_t size; /* 0 if the bytes are no record, or not yet all of its fields */
	int64_t time;  /* when the code was loaded or moved; else 0 */
	/* Of the code that is loaded or moved. Other records have an empty range. */
	uint64_t start;
	uint64_t end;
	uint64_t old_start; /* of code that is moved; or 0 */
	bool has_name;
};

struct perf_map {
	int descriptor;
	uint64_t position;  /* up to which the file has been taken in */
	uint64_t tail_hash; /* of the bytes before that */
	bool is_in_long_line;
	bool is_jitdump;    /* it has records in place of lines */
	bool counts_ticks;  /* its times are the processor's ticks, so ours do not compare */
	struct table moves; /* from the offset of a record that moves code to that of its name */
	/* To the offset of the line. New functions go into a small map, which is quick to sort. */
	struct range_map recent;
	struct range_map settled;
	struct table frames; /* by the offset of the line */
};

struct perf_map *perf_map_create(int descriptor)
{
	struct perf_map *map = memory_allocate(1, sizeof(*map));

	map->descriptor = descriptor;
	return map;
}

static void start_over(struct perf_map *map)
{
	range_map_deinit(&map->recent);
	range_map_deinit(&map->settled);
	table_deinit(&map->frames);
	table_deinit(&map->moves);
	*map = (struct perf_map){ .descriptor = map->descriptor };
}

void perf_map_destroy(struct perf_map *map)
{
	if (!map)
		return;
	start_over(map);
	close(map->descriptor);
	free(map);
}

/* Reads a number, with or without 0x, and the blanks that must follow it. */
static uint64_t read_hex(struct cursor *line)
{
	uint64_t number = 0;
	int digit = 0;

	if (cursor_left(line) > 2 && cursor_could_begin(*line, "0x", 2))
		cursor_bytes(line, 2);
	while (isxdigit(digit = tolower(cursor_u8(line))) && number >> 60 == 0)
		number = number << 4 | (uint64_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	if (!isblank(digit))
		cursor_fail(line);
	while (cursor_could_begin(*line, " ", 1))
		cursor_u8(line);
	return number;
}

/* Leaves the cursor at the name. The range is empty if the line is malformed. */
static struct range parse_line(struct cursor *line)
{
	uint64_t start = read_hex(line);
	uint64_t size = read_hex(line);

	return (struct range){ .start = start, .end = cursor_left(line) ? start + size : 0 };
}

/* Reads what lies at `offset` in a jitdump file. Leaves the cursor at the name, if there is one. */
static struct jitdump_record parse_record(struct cursor *bytes, uint64_t offset)
{
	/* The file's header has a version where a record has its size, which then follows. */
	if (offset == 0)
		cursor_u32(bytes);

	uint32_t type = cursor_u32(bytes);
	struct jitdump_record record = { .size = cursor_u32(bytes) };

	if (offset != 0 && (type == JIT_CODE_LOAD || type == JIT_CODE_MOVE)) {
		record.time = (int64_t)cursor_u64(bytes);
		cursor_bytes(bytes, 16); /* the process, the thread and the address again */
		record.old_start = type == JIT_CODE_MOVE ? cursor_u64(bytes) : 0;
		record.start = cursor_u64(bytes);
		record.end = record.start + cursor_u64(bytes);
		cursor_u64(bytes); /* the serial number */
		record.has_name = type == JIT_CODE_LOAD;
	}
	return bytes->failed || record.size < RECORD_HEADER_SIZE ? (struct jitdump_record){ 0 } :
								   record;
}

/* Steps over the next line and sets `line` to it, without its end. False if it is not whole. */
static bool take_line(struct cursor *text, struct cursor *line)
{
	const uint8_t *end = memchr(text->next, '\n', cursor_left(text));

	if (!end)
		return false;
	*line = cursor_slice(text, (size_t)(end - text->next));
	cursor_u8(text);
	if (cursor_left(line) && end[-1] == '\r')
		line->end--;
	return true;
}

static struct cursor read_at(const struct perf_map *map, uint64_t offset, void *bytes, size_t size)
{
	ssize_t count = pread(map->descriptor, bytes, size, (off_t)offset);

	return cursor_over(bytes, count < 0 ? 0 : (size_t)count);
}

/* Sorts the functions. Of two that overlap the earlier goes, since its memory has been reused. */
static void keep_latest(struct range_map *functions)
{
	size_t count = 0;

	range_map_sort(functions);
	for (size_t i = 0; i < functions->count; i++) {
		struct range function = functions->items[i];
		struct range *previous = count ? &functions->items[count - 1] : NULL;

		if (!previous || previous->end <= function.start)
			functions->items[count++] = function;
		else if (previous->value < function.value)
			*previous = function;
	}
	functions->count = count;
}

static void merge_recent(struct perf_map *map)
{
	for (size_t i = 0; i < map->recent.count; i++)
		*PUSH(&map->settled) = map->recent.items[i];
	map->recent.count = 0;
	keep_latest(&map->settled);
}

static const struct range *find_function(const struct perf_map *map, uint64_t address)
{
	const struct range *function = range_map_find(&map->recent, address);

	return function ? function : range_map_find(&map->settled, address);
}

static uint64_t offset_of_name(const struct perf_map *map, const struct range *function)
{
	uint64_t offset = table_get_number(&map->moves, function->value);

	return offset ? offset : function->value;
}

/* Returns false at the end of the whole records, or at one that is later than `until`. */
static bool take_record(struct perf_map *map, uint64_t file_size, int64_t until, int64_t *next_time)
{
	uint8_t bytes[RECORD_FIELDS_SIZE];
	struct cursor head = read_at(map, map->position, bytes, sizeof(bytes));
	struct jitdump_record record = parse_record(&head, map->position);

	if (!record.size || record.size > file_size - map->position)
		return false;
	if (record.time > until && !map->counts_ticks) {
		*next_time = record.time;
		return false;
	}
	if (record.old_start && record.start < record.end &&
	    map->moves.count < PERF_MAP_MAX_FUNCTIONS) {
		if (map->recent.count > MAX_SORTED_FOR_A_MOVE)
			merge_recent(map);
		keep_latest(&map->recent);

		const struct range *moved = find_function(map, record.old_start);
		if (moved)
			table_put_number(&map->moves, map->position, offset_of_name(map, moved));
	}
	range_map_add(&map->recent, record.start, record.end, map->position);
	map->position += record.size;
	return true;
}

/* Returns false at the end of the whole lines. */
static bool take_lines(struct perf_map *map)
{
	uint8_t bytes[PERF_MAP_MAX_LINE_SIZE];
	struct cursor text = read_at(map, map->position, bytes, sizeof(bytes));
	struct cursor line;
	size_t taken = 0;

	for (; take_line(&text, &line); taken = cursor_offset(&text)) {
		struct range function = parse_line(&line);

		if (!map->is_in_long_line)
			range_map_add(&map->recent, function.start, function.end,
				      map->position + taken);
		map->is_in_long_line = false;
	}
	if (cursor_left(&text) == sizeof(bytes)) {
		map->is_in_long_line = true;
		taken = sizeof(bytes);
	}
	map->position += taken;
	return taken;
}

static uint64_t hash_tail(const struct perf_map *map)
{
	uint8_t bytes[TAIL_SIZE];
	size_t size = MIN(map->position, TAIL_SIZE);
	struct cursor tail = read_at(map, map->position - size, bytes, size);

	return hash_bytes(0, tail.next, cursor_left(&tail));
}

struct error *perf_map_update(struct perf_map *map, int64_t until, int64_t *next_time)
{
	struct stat status = { 0 };

	/* An empty file may be about to be written anew, and until then the old names hold. */
	if (fstat(map->descriptor, &status) != 0 || !status.st_size)
		return NULL;
	if (status.st_size > PERF_MAP_MAX_SIZE) {
		start_over(map);
		return error_create("it is larger than the limit of 1 GiB");
	}
	if (map->position && hash_tail(map) != map->tail_hash)
		start_over(map);

	uint64_t before = map->position;
	uint64_t size = (uint64_t)status.st_size;

	if (!map->position) {
		uint8_t bytes[RECORD_FIELDS_SIZE];
		struct cursor head = read_at(map, 0, bytes, sizeof(bytes));

		map->is_jitdump = cursor_u32(&head) == JITDUMP_MAGIC;
		cursor_seek(&head, JITDUMP_FLAGS_OFFSET);
		map->counts_ticks = cursor_u64(&head) & JITDUMP_ARCH_TIMESTAMP;
	}
	while (map->position < size &&
	       (map->is_jitdump ? take_record(map, size, until, next_time) : take_lines(map))) {
		if (map->recent.count > MIN_RECENT + map->settled.count / 8)
			merge_recent(map);
		if (map->settled.count > PERF_MAP_MAX_FUNCTIONS) {
			start_over(map);
			return error_create("it names more than the limit of %d functions",
					    PERF_MAP_MAX_FUNCTIONS);
		}
	}
	if (map->position != before) {
		keep_latest(&map->recent);
		map->tail_hash = hash_tail(map);
	}
	return NULL;
}

const struct frame *jit_frame(const char *name, struct catalog *catalog)
{
	struct symbol symbol = { .function = name };
	struct frame frame = {
		.module = catalog_module(catalog, &(struct module){ .path = "[jit]" }),
		.kind = FRAME_JIT,
		.symbols = &symbol,
		.symbol_count = name != NULL,
	};

	return catalog_frame(catalog, &frame);
}

/* Gives NULL unless the line is still the one that was taken in. */
static const struct frame *read_frame(const struct perf_map *map, const struct range *function,
				      struct catalog *catalog)
{
	char bytes[PERF_MAP_MAX_LINE_SIZE];
	uint64_t offset = offset_of_name(map, function);
	struct cursor text = read_at(map, offset, bytes, sizeof(bytes));
	struct cursor line = text;

	if (map->is_jitdump) {
		if (!parse_record(&line, offset).has_name)
			return NULL;
	} else {
		if (!take_line(&text, &line))
			return NULL;

		struct range found = parse_line(&line);
		if (found.start != function->start || found.end != function->end)
			return NULL;
	}

	const char *name = (const char *)line.next;
	return jit_frame(catalog_text_from(catalog, name, strnlen(name, cursor_left(&line))),
			 catalog);
}

const struct frame *perf_map_frame(struct perf_map *map, uint64_t address, struct catalog *catalog)
{
	const struct range *function = find_function(map, address);

	if (!function)
		return NULL;

	const struct frame *frame = table_get(&map->frames, function->value);
	if (!frame && (frame = read_frame(map, function, catalog)))
		table_put(&map->frames, function->value, frame);
	return frame;
}

void perf_map_forget(struct perf_map *map)
{
	table_deinit(&map->frames);
}
