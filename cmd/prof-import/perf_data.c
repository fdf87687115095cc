#include "perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/decompressor.h"
#include "elf/access.h"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	RECORD_HEADER_SIZE = 8,
	SECTION_ENTRY_SIZE = 16,
	FEATURE_DIRECTORY = 24,
	MAX_SECTION_SIZE = 64 << 20,
	READ_SIZE = 256 << 10,

	RECORD_TRACING_DATA = 66,
	RECORD_AUX_TRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_WITH_SIZE = 83,
};

/* Bytes of which the first `taken` are done with. */
struct window {
	struct buffer bytes;
	size_t taken;
};

struct perf_data {
	int descriptor;
	int64_t time;
	uint64_t offset; /* of the window's next byte */
	uint64_t end;	 /* of the records; UINT64_MAX if they last as long as the input */
	bool is_unfinished;
	uint64_t to_skip; /* data that follows the last record */
	struct window input;
	struct decompressor *decompressor;
	struct cursor compressed; /* what is left of a record in `input` */
	bool has_more_to_inflate;
	struct window inflated;
};

static struct cursor window_rest(const struct window *window)
{
	struct cursor rest = cursor_over(window->bytes.bytes, window->bytes.size);

	cursor_bytes(&rest, window->taken);
	return cursor_slice(&rest, cursor_left(&rest));
}

static void window_compact(struct window *window)
{
	struct cursor rest = window_rest(window);

	if (window->taken)
		memmove(window->bytes.bytes, rest.next, cursor_left(&rest));
	window->bytes.size = cursor_left(&rest);
	window->taken = 0;
}

/* Reads until the input's window has `size` bytes, or the input ends. */
static struct error *fill(struct perf_data *data, size_t size)
{
	struct window *input = &data->input;

	while (input->bytes.size - input->taken < size) {
		window_compact(input);
		ssize_t count =
			read(data->descriptor, buffer_room(&input->bytes, READ_SIZE), READ_SIZE);

		if (count <= 0)
			return count ? error_system(errno, "cannot read it") : NULL;
		input->bytes.size += (size_t)count;
	}
	return NULL;
}

/* The sections of a file follow its records, so one that comes through a pipe is saved first. */
static struct error *save_input(struct perf_data *data)
{
	FILE *copy = tmpfile();
	struct error *error = copy ? NULL : error_system(errno, "cannot make a temporary file");

	while (!error && data->input.bytes.size) {
		if (!fwrite(data->input.bytes.bytes, data->input.bytes.size, 1, copy) ||
		    fflush(copy))
			error = error_system(errno, "cannot write a temporary file");
		data->input.bytes.size = 0;
		error = error_first(error, fill(data, 1));
	}
	if (copy) {
		dup3(fileno(copy), data->descriptor, O_CLOEXEC);
		fclose(copy);
	}
	return error;
}

/* The cursor has failed if the file does not hold all of it. */
static struct cursor read_at(const struct perf_data *data, uint64_t offset, uint64_t size,
			     struct buffer *space)
{
	struct cursor bytes = cursor_over(NULL, 0);

	space->size = 0;
	if (size <= MAX_SECTION_SIZE && offset <= INT64_MAX &&
	    pread(data->descriptor, buffer_room(space, size), size, (off_t)offset) == (ssize_t)size)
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

static struct error *read_events(const struct perf_data *data, struct cursor *header,
				 struct description *description)
{
	SCOPED(buffer) space = { 0 };
	SCOPED(buffer) ids = { 0 };
	uint64_t entry_size = cursor_u64(header);
	struct cursor entries = read_section(data, header, &space);

	while (cursor_left(&entries)) {
		struct cursor attributes = cursor_slice(&entries, entry_size - SECTION_ENTRY_SIZE);

		TRY(description_add_event(description, attributes,
					  read_section(data, &entries, &ids)));
	}
	return description->events.count ? NULL : error_create("it is cut before its first record");
}

static struct error *read_sections(struct perf_data *data, struct description *description)
{
	SCOPED(buffer) header_space = { 0 };
	SCOPED(buffer) entry_space = { 0 };
	SCOPED(buffer) space = { 0 };
	struct cursor header =
		read_at(data, PIPE_HEADER_SIZE, FILE_HEADER_SIZE - PIPE_HEADER_SIZE, &header_space);

	TRY(read_events(data, &header, description));
	data->offset = cursor_u64(&header);
	data->end = data->offset + cursor_u64(&header);
	cursor_bytes(&header, SECTION_ENTRY_SIZE);

	uint64_t features = cursor_u64(&header);

	if (features >> FEATURE_DIRECTORY & 1)
		return error_advise(error_create("its samples are in other files, by --threads"),
				    "Join them first: perf inject -i FOLDER -o FILE");

	/* perf writes the size of the records, and the features, only as it ends. */
	data->is_unfinished = data->end <= data->offset;
	for (uint64_t place = data->end; features && !data->is_unfinished;
	     features &= features - 1, place += SECTION_ENTRY_SIZE) {
		struct cursor entry = read_at(data, place, SECTION_ENTRY_SIZE, &entry_space);
		struct cursor section = read_section(data, &entry, &space);

		description_add_feature(description, (uint64_t)__builtin_ctzll(features), section);
		data->is_unfinished = entry.failed || section.failed;
	}
	if (data->end <= data->offset)
		data->end = UINT64_MAX;
	data->input.bytes.size = 0;
	return lseek(data->descriptor, (off_t)data->offset, SEEK_SET) < 0 ?
		       error_create("its header is damaged") :
		       NULL;
}

static struct error *read_header(struct perf_data *data, struct description *description)
{
	struct stat status = { 0 };

	TRY(fill(data, PIPE_HEADER_SIZE));
	struct cursor header = window_rest(&data->input);

	if (cursor_left(&header) >= MAGIC_SIZE &&
	    cursor_could_begin(header, "2ELIFREP", MAGIC_SIZE))
		return error_advise(error_create("it was recorded on a big-endian machine"),
				    "Convert it with perf script, whose text every filter reads.");
	if (!cursor_could_begin(header, "PERFILE2", MAGIC_SIZE))
		return error_advise(
			error_create(cursor_left(&header) ? "it is no perf.data" : "it is empty"),
			"Give a file of perf record. The other filters read streams, "
			"folded stacks, pprof and the text of perf script.");
	cursor_u64(&header);
	if (cursor_u64(&header) == PIPE_HEADER_SIZE) {
		data->offset = data->input.taken = PIPE_HEADER_SIZE;
		data->end = UINT64_MAX;
		return NULL;
	}
	if (fstat(data->descriptor, &status) == 0 && S_ISREG(status.st_mode))
		data->time = elf_modification_time(&status);
	else
		TRY(save_input(data));
	return read_sections(data, description);
}

struct error *perf_data_open(const char *path, struct description *description,
			     struct perf_data **result)
{
	AUTO(perf_data) data = memory_allocate(1, sizeof(*data));
	bool is_standard = strcmp(path, "-") == 0;

	data->descriptor = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (data->descriptor < 0)
		return error_system(errno, "cannot open it");
	if (isatty(data->descriptor))
		return error_advise(error_create("it is a terminal"), "Name a perf.data file.");
	TRY(read_header(data, description));
	*result = TAKE(data);
	return NULL;
}

void perf_data_destroy(struct perf_data *data)
{
	if (!data)
		return;
	descriptor_close(&data->descriptor);
	buffer_deinit(&data->input.bytes);
	buffer_deinit(&data->inflated.bytes);
	decompressor_destroy(data->decompressor);
	free(data);
}

int64_t perf_data_time(const struct perf_data *data)
{
	return data->time;
}

/* 0 unless the window holds the header of a record. */
static size_t next_size(const struct window *window)
{
	struct cursor rest = window_rest(window);

	return cursor_u64(&rest) >> 48;
}

/* Returns false unless the window holds a whole record. */
static bool take_record(struct window *window, struct cursor *record)
{
	struct cursor rest = window_rest(window);
	size_t size = next_size(window);

	if (size < RECORD_HEADER_SIZE || size > cursor_left(&rest))
		return false;
	*record = cursor_slice(&rest, size);
	window->taken += size;
	return true;
}

static struct error *explain_stop(const struct perf_data *data, const struct window *window)
{
	size_t left = window->bytes.size - window->taken;

	if (left >= RECORD_HEADER_SIZE && next_size(window) < RECORD_HEADER_SIZE)
		return error_create("it is damaged at byte %" PRIu64 ": a record has no size",
				    data->offset);
	if (left && data->offset < data->end)
		return error_create("it is cut, in a record at byte %" PRIu64, data->offset);
	if (data->is_unfinished || (data->offset < data->end && data->end != UINT64_MAX))
		return error_create("it is cut, or perf was killed before it had finished it");
	return NULL;
}

static struct error *next_from_input(struct perf_data *data, struct cursor *record)
{
	struct window *input = &data->input;

	while (data->to_skip) {
		TRY(fill(data, 1));
		size_t size = LESSER(data->to_skip, input->bytes.size - input->taken);

		if (!size)
			return error_create("it is cut, in the data at byte %" PRIu64,
					    data->offset);
		input->taken += size;
		data->offset += size;
		data->to_skip -= size;
	}
	if (data->offset >= data->end)
		return explain_stop(data, &(struct window){ 0 });
	TRY(fill(data, RECORD_HEADER_SIZE));
	TRY(fill(data, next_size(input)));
	if (!take_record(input, record))
		return explain_stop(data, input);
	data->offset += cursor_left(record);
	return NULL;
}

/* All compressed records make one zstd stream, in which a record may span several. */
static struct error *inflate_more(struct perf_data *data)
{
	bool is_at_frame_end = false;

	window_compact(&data->inflated);
	size_t before = data->inflated.bytes.size;

	if (before >= RECORD_HEADER_SIZE && next_size(&data->inflated) < RECORD_HEADER_SIZE)
		return explain_stop(data, &data->inflated);
	if (!data->decompressor)
		data->decompressor = decompressor_create(COMPRESSION_ZSTD);
	TRY(decompressor_step(data->decompressor, &data->compressed, &data->inflated.bytes,
			      &is_at_frame_end));
	data->has_more_to_inflate =
		cursor_left(&data->compressed) || data->inflated.bytes.size > before;
	return NULL;
}

struct error *perf_data_next(struct perf_data *data, struct cursor *record)
{
	while (!take_record(&data->inflated, record)) {
		*record = cursor_over(NULL, 0);
		if (data->has_more_to_inflate) {
			TRY(inflate_more(data));
			continue;
		}
		TRY(next_from_input(data, record));

		struct cursor body = *record;
		uint32_t type = (uint32_t)cursor_u64(&body);

		if (type == RECORD_TRACING_DATA)
			data->to_skip = cursor_u32(&body);
		if (type == RECORD_AUX_TRACE)
			data->to_skip = cursor_u64(&body);
		if (type != RECORD_COMPRESSED && type != RECORD_COMPRESSED_WITH_SIZE)
			break;
		data->compressed = cursor_slice(
			&body, type == RECORD_COMPRESSED ? cursor_left(&body) : cursor_u64(&body));
		data->has_more_to_inflate = true;
	}
	return NULL;
}
