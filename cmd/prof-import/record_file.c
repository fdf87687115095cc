#include "record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	RECORD_HEADER_SIZE = 8,
	READ_SIZE = 256 << 10,

	RECORD_TRACING_DATA = 66,
	RECORD_AUX_TRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_WITH_SIZE = 83,
};

struct record_file record_file_over(int descriptor)
{
	struct stat status;
	bool is_pipe = fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode);

	return (struct record_file){ .descriptor = descriptor,
				     .is_held = is_pipe,
				     .end = UINT64_MAX };
}

void record_file_deinit(struct record_file *file)
{
	descriptor_close(&file->descriptor);
	buffer_deinit(&file->input.bytes);
	buffer_deinit(&file->inflated.bytes);
	decompressor_destroy(file->decompressor);
}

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
static struct error *fill(struct record_file *file, size_t size)
{
	struct window *input = &file->input;

	while (input->bytes.size - input->taken < size) {
		if (!file->is_held)
			window_compact(input);
		ssize_t count =
			read(file->descriptor, buffer_room(&input->bytes, READ_SIZE), READ_SIZE);

		if (count > 0)
			input->bytes.size += (size_t)count;
		else if (count && errno == EAGAIN) /* its writer has made the pipe non-blocking */
			poll(&(struct pollfd){ file->descriptor, POLLIN, 0 }, 1, -1);
		else
			return count ? error_system(errno, "cannot read it") : NULL;
	}
	return NULL;
}

struct error *record_file_peek(struct record_file *file, size_t size, struct cursor *start)
{
	TRY(fill(file, size));
	*start = window_rest(&file->input);
	return NULL;
}

struct error *record_file_save(struct record_file *file)
{
	FILE *copy = tmpfile();
	struct error *error = copy ? NULL : error_system(errno, "cannot make a temporary file");

	while (!error && file->input.bytes.size) {
		if (!fwrite(file->input.bytes.bytes, file->input.bytes.size, 1, copy) ||
		    fflush(copy))
			error = error_system(errno, "cannot write a temporary file");
		file->input.bytes.size = 0;
		error = error_first(error, fill(file, 1));
	}
	file->is_held = false;
	if (copy) {
		dup3(fileno(copy), file->descriptor, O_CLOEXEC);
		fclose(copy);
	}
	return error;
}

void record_file_limit(struct record_file *file, uint64_t start, uint64_t end)
{
	file->offset = file->start = start;
	file->end = end;
	file->input.taken = file->is_held ? start : 0;
	if (file->is_held)
		return;
	file->input.bytes.size = 0;
	if (lseek(file->descriptor, (off_t)start, SEEK_SET) < 0)
		lseek(file->descriptor, 0, SEEK_END);
}

void record_file_rewind(struct record_file *file)
{
	record_file_limit(file, file->start, file->end);
	decompressor_destroy(TAKE(file->decompressor));
	file->inflated.bytes.size = file->inflated.taken = file->to_skip = 0;
	file->has_more_to_inflate = file->is_held = false;
	file->reached = 0;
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

static struct error *explain_stop(const struct record_file *file, const struct window *window)
{
	size_t left = window->bytes.size - window->taken;

	if (left >= RECORD_HEADER_SIZE && next_size(window) < RECORD_HEADER_SIZE)
		return error_create("it is damaged at byte %" PRIu64 ": a record has no size",
				    file->offset);
	if (left && file->offset < file->end)
		return error_create("it is cut, in a record at byte %" PRIu64, file->offset);
	if (file->offset < file->end && file->end != UINT64_MAX)
		return error_create("it is cut, at byte %" PRIu64, file->offset);
	return NULL;
}

static struct error *next_from_input(struct record_file *file, struct cursor *record)
{
	struct window *input = &file->input;

	while (file->to_skip) {
		TRY(fill(file, 1));
		size_t size = MIN(file->to_skip, input->bytes.size - input->taken);

		if (!size)
			return error_create("it is cut, in the data at byte %" PRIu64,
					    file->offset);
		input->taken += size;
		file->offset += size;
		file->to_skip -= size;
	}
	if (file->offset >= file->end)
		return explain_stop(file, &(struct window){ 0 });
	TRY(fill(file, RECORD_HEADER_SIZE));
	TRY(fill(file, next_size(input)));
	if (!take_record(input, record))
		return explain_stop(file, input);
	file->offset += cursor_left(record);
	return NULL;
}

/* All compressed records make one zstd stream, in which a record may span several. */
static struct error *inflate_more(struct record_file *file)
{
	bool is_at_frame_end = false;

	window_compact(&file->inflated);
	size_t before = file->inflated.bytes.size;

	if (before >= RECORD_HEADER_SIZE && next_size(&file->inflated) < RECORD_HEADER_SIZE)
		return explain_stop(file, &file->inflated);
	if (!file->decompressor)
		file->decompressor = decompressor_create(COMPRESSION_ZSTD);
	TRY(decompressor_step(file->decompressor, &file->compressed, &file->inflated.bytes,
			      &is_at_frame_end));
	file->has_more_to_inflate =
		cursor_left(&file->compressed) || file->inflated.bytes.size > before;
	return NULL;
}

struct error *record_file_next(struct record_file *file, struct cursor *record)
{
	while (!take_record(&file->inflated, record)) {
		*record = cursor_over(NULL, 0);
		if (file->has_more_to_inflate) {
			TRY(inflate_more(file));
			continue;
		}
		TRY(next_from_input(file, record));

		struct cursor body = *record;
		uint32_t type = (uint32_t)cursor_u64(&body);

		if (type == RECORD_TRACING_DATA)
			file->to_skip = cursor_u32(&body);
		if (type == RECORD_AUX_TRACE)
			file->to_skip = cursor_u64(&body);
		if (type != RECORD_COMPRESSED && type != RECORD_COMPRESSED_WITH_SIZE)
			break;
		file->compressed = cursor_slice(
			&body, type == RECORD_COMPRESSED ? cursor_left(&body) : cursor_u64(&body));
		file->has_more_to_inflate = true;
	}
	return NULL;
}
