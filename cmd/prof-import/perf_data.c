#include "perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "elf/candidates.h"
#include "elf/file.h"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	SECTION_ENTRY_SIZE = 16,
	FEATURE_DIRECTORY = 24,
	MAX_SECTION_SIZE = 64 << 20,
	MAX_HELD_SIZE = 256 << 20,
};

/* The cursor has failed if the file does not hold all of it. */
static struct cursor read_at(const struct perf_data *data, uint64_t offset, uint64_t size,
			     struct buffer *space)
{
	struct cursor bytes = cursor_over(NULL, 0);
	int descriptor = data->parts.items[0].descriptor;

	space->size = 0;
	if (size <= MAX_SECTION_SIZE && offset <= INT64_MAX &&
	    pread(descriptor, buffer_room(space, size), size, (off_t)offset) == (ssize_t)size)
		return cursor_over(space->bytes, size);
	cursor_fail(&bytes);
	return bytes;
}

/* `entry` gives the section's offset and size. */
static struct cursor read_section(const struct perf_data *data, struct cursor *entry,
				  struct buffer *space)
{
	uint64_t offset = cursor_u64(entry);

	return read_at(data, offset, cursor_u64(entry), space);
}

static struct error *read_events(const struct perf_data *data, struct cursor *header)
{
	SCOPED(buffer) space = { 0 };
	SCOPED(buffer) ids = { 0 };
	uint64_t entry_size = cursor_u64(header);
	struct cursor entries = read_section(data, header, &space);

	while (cursor_left(&entries)) {
		struct cursor attributes = cursor_slice(&entries, entry_size - SECTION_ENTRY_SIZE);

		TRY(description_add_event(data->description, attributes,
					  read_section(data, &entries, &ids)));
	}
	return data->description->events.count ? NULL :
						 error_create("it is cut before its first record");
}

static struct error *open_other_parts(struct perf_data *data)
{
	for (size_t number = 0; data->description->folder; number++) {
		AUTO_FREE char *path = text_format("%sdata.%zu", data->description->folder, number);
		int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

		if (descriptor < 0 && errno != ENOENT)
			return error_system(errno, "cannot open %s", path);
		if (descriptor < 0)
			break;
		*PUSH(&data->parts) = record_file_over(descriptor);
	}
	if (data->parts.count > 1)
		return NULL;
	return error_advise(
		error_create(
			"its samples are in the files data.0 and on, by perf record --threads"),
		"Name the folder that has them all.");
}

static struct error *read_sections(struct perf_data *data)
{
	SCOPED(buffer) header_space = { 0 };
	SCOPED(buffer) entry_space = { 0 };
	SCOPED(buffer) space = { 0 };
	struct cursor header =
		read_at(data, PIPE_HEADER_SIZE, FILE_HEADER_SIZE - PIPE_HEADER_SIZE, &header_space);

	TRY(read_events(data, &header));
	uint64_t start = cursor_u64(&header);
	uint64_t end = start + cursor_u64(&header);

	cursor_bytes(&header, SECTION_ENTRY_SIZE);
	uint64_t features = cursor_u64(&header);

	record_file_limit(&data->parts.items[0], start, end > start ? end : UINT64_MAX);
	if (features >> FEATURE_DIRECTORY & 1)
		TRY(open_other_parts(data));

	/* perf writes the size of the records, and the features, only as it ends. */
	data->is_unfinished = end <= start;
	for (uint64_t place = end; features && !data->is_unfinished;
	     features &= features - 1, place += SECTION_ENTRY_SIZE) {
		struct cursor entry = read_at(data, place, SECTION_ENTRY_SIZE, &entry_space);
		struct cursor section = read_section(data, &entry, &space);

		description_add_feature(data->description, (uint64_t)__builtin_ctzll(features),
					section);
		data->is_unfinished = entry.failed || section.failed;
	}
	return NULL;
}

static struct error *read_header(struct perf_data *data)
{
	struct record_file *file = &data->parts.items[0];
	struct stat status = { 0 };
	struct cursor header;

	TRY(record_file_peek(file, PIPE_HEADER_SIZE, &header));
	if (cursor_left(&header) >= MAGIC_SIZE &&
	    cursor_could_begin(header, "2ELIFREP", MAGIC_SIZE))
		return error_advise(error_create("it was recorded on a big-endian machine"),
				    "Convert it with perf script, whose text every filter reads.");
	if (!cursor_could_begin(header, "PERFILE2", MAGIC_SIZE))
		return error_advise(
			error_create(cursor_left(&header) ? "it is no perf.data" : "it is empty"),
			"Give a file of perf record, unpacked. The other filters read streams, "
			"the text of perf script, and other profilers' files.");
	if (fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode))
		data->description->written_at = elf_modification_time(&status);
	cursor_u64(&header);
	if (cursor_u64(&header) == PIPE_HEADER_SIZE) {
		record_file_limit(file, PIPE_HEADER_SIZE, UINT64_MAX);
		return NULL;
	}
	if (!S_ISREG(status.st_mode)) /* the sections follow the records */
		TRY(record_file_save(file));
	return read_sections(data);
}

struct error *perf_data_open(struct perf_data *data, const char *path)
{
	bool is_standard = strcmp(path, "-") == 0;
	struct stat status;
	bool is_folder = !is_standard && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	AUTO_FREE char *head = text_format("%s%s", path, is_folder ? "/data" : "");
	int descriptor = is_standard ? dup(STDIN_FILENO) : open(head, O_RDONLY | O_CLOEXEC);

	if (descriptor < 0)
		return error_system(errno, "cannot open %s", is_folder ? head : "it");
	data->description->folder = is_standard ? NULL : folder_of(head);
	*PUSH(&data->parts) = record_file_over(descriptor);
	if (isatty(descriptor))
		return error_advise(error_create("it is a terminal"), "Name a perf.data file.");
	return read_header(data);
}

void perf_data_deinit(struct perf_data *data)
{
	for (size_t i = 0; i < data->parts.count; i++)
		record_file_deinit(&data->parts.items[i]);
	free(data->parts.items);
	error_destroy(data->damage);
}

/* Reading on in the part that is furthest behind keeps the records nearly in order. */
static struct record_file *find_earliest_part(const struct perf_data *data)
{
	struct record_file *earliest = &data->parts.items[0];

	for (size_t i = 1; i < data->parts.count; i++)
		if (data->parts.items[i].reached < earliest->reached)
			earliest = &data->parts.items[i];
	return earliest->reached < INT64_MAX ? earliest : NULL;
}

static void end_part(struct perf_data *data, struct record_file *part, struct error *error)
{
	if (part != data->parts.items)
		error = error_wrap(error, "data.%td", part - data->parts.items - 1);
	data->damage = error_first(data->damage, error);
	part->reached = INT64_MAX;
}

struct error *perf_data_next(struct perf_data *data, struct cursor *record)
{
	for (struct record_file *part; (part = find_earliest_part(data));) {
		struct error *error = record_file_next(part, record);
		struct perf_record parsed;

		if (error || !cursor_left(record)) {
			end_part(data, part, error);
			continue;
		}
		if (data->parts.count == 1)
			return NULL;
		if (record_type(*record) < RECORD_FIRST_OF_PERF &&
		    description_parse(data->description, *record, &parsed))
			part->reached = parsed.time;

		/* The end of a round in one part says nothing of the others. */
		if (record_type(*record) != RECORD_FINISHED_ROUND)
			return NULL;
	}
	*record = cursor_over(NULL, 0);
	if (!data->damage && data->is_unfinished)
		return error_create("it is cut, or perf was killed before it had finished it");
	return TAKE(data->damage);
}

bool perf_data_can_look_further(const struct perf_data *data)
{
	return !data->parts.items[0].is_held ||
	       data->parts.items[0].input.bytes.size < MAX_HELD_SIZE;
}

void perf_data_rewind(struct perf_data *data)
{
	for (size_t i = 0; i < data->parts.count; i++)
		record_file_rewind(&data->parts.items[i]);
	error_destroy(TAKE(data->damage));
}
