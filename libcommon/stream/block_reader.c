#include "stream/block_reader.h"

#include <inttypes.h>
#include <zlib.h>

#include "stream/format.h"

enum { PREAMBLE_SIZE = STREAM_MAGIC_SIZE + VERSION_SIZE, LONGEST_PREFIX = 1 + 10 };

struct error *block_reader_blame(const struct block_reader *reader, uint64_t offset,
				 struct error *cause)
{
	if (cause && !cause->remedy)
		cause = error_advise(cause, DAMAGE_REMEDY);
	return error_wrap(cause, "damaged at offset %" PRIu64 "%s", offset,
			  source_is_compressed(reader->source) ? " of the decompressed data" : "");
}

static struct error *check_version(struct source *source)
{
	struct cursor window;

	TRY(source_peek(source, PREAMBLE_SIZE, &window));
	if (cursor_left(&window) > 0 && !stream_recognize(window))
		return error_advise(
			error_create("not a sample stream: the magic number is missing"),
			"Give it the output of prof-record, or leave --from out.");
	cursor_bytes(&window, STREAM_MAGIC_SIZE);
	unsigned version = cursor_u16(&window);
	if (window.failed || version == STREAM_VERSION)
		return NULL;
	return error_advise(error_create("the stream has version %u (at offset %" PRIu64
					 "), and this profpipe reads version %d",
					 version, source_offset(source) + STREAM_MAGIC_SIZE,
					 STREAM_VERSION),
			    "Use a newer profpipe; if there is none, the file is damaged.");
}

/*
 * Steps over the whole records in `window` from `*size` on. Sets `*wanted` to 0 if they close the
 * block, and else to the size of window that would get further.
 */
static struct error *measure_block(struct cursor window, size_t *size, size_t *wanted)
{
	size_t available = cursor_left(&window);

	cursor_seek(&window, *size);
	for (;;) {
		uint8_t type = cursor_u8(&window);
		uint64_t payload_size = cursor_uleb(&window);

		*wanted = available + 1;
		if (window.failed && available < *size + LONGEST_PREFIX)
			return NULL;
		if (window.failed || type == 0 || payload_size < checksum_size(type))
			return error_create("no record begins here");
		if (payload_size > MAX_PAYLOAD_SIZE)
			return error_create("a record passes the limit of %d bytes",
					    MAX_PAYLOAD_SIZE);
		*wanted = cursor_offset(&window) + payload_size;
		if (*wanted > MAX_BLOCK_SIZE)
			return error_create("a block passes the limit of %d bytes", MAX_BLOCK_SIZE);
		if (!cursor_bytes(&window, payload_size))
			return NULL;
		*size = *wanted;
		*wanted = 0;
		if (checksum_size(type))
			return NULL;
	}
}

static struct error *verify_block(struct block_reader *reader, struct cursor block)
{
	size_t covered = cursor_left(&block) - CHECKSUM_SIZE;

	reader->checksum =
		(uint32_t)crc32_z(reader->checksum, cursor_bytes(&block, covered), covered);
	if (cursor_u32(&block) == reader->checksum)
		return NULL;
	return error_create("the block of %zu bytes there fails its checksum",
			    cursor_offset(&block));
}

/* Leaves `block` empty if the input ends first. */
static struct error *load_block(struct block_reader *reader)
{
	size_t first_record = reader->past_magic ? 0 : PREAMBLE_SIZE;
	size_t size = first_record;
	struct cursor window = { 0 };

	if (!reader->past_magic)
		TRY(check_version(reader->source));
	reader->past_magic = true;
	reader->block_offset = source_offset(reader->source);
	for (size_t wanted = size + 1; wanted > 0;) {
		TRY(source_peek(reader->source, wanted, &window));
		if (cursor_left(&window) < wanted) {
			source_consume(reader->source, cursor_left(&window));
			return NULL;
		}
		struct error *error = measure_block(window, &size, &wanted);
		if (error)
			return block_reader_blame(reader, reader->block_offset + size, error);
	}
	struct cursor block = cursor_slice(&window, size);
	TRY(block_reader_blame(reader, reader->block_offset, verify_block(reader, block)));
	source_consume(reader->source, size);
	reader->block = block;
	cursor_seek(&reader->block, first_record);
	return NULL;
}

struct error *block_reader_next(struct block_reader *reader, struct record *record)
{
	struct cursor *block = &reader->block;

	if (cursor_left(block) == 0)
		TRY(load_block(reader));
	record->offset = reader->block_offset + cursor_offset(block);
	const uint8_t *type = cursor_bytes(block, 1);
	record->type = type ? *type : 0;
	if (!type)
		return NULL;
	uint64_t size = cursor_uleb(block);
	size_t trailer = checksum_size(record->type);
	record->payload = cursor_slice(block, size - trailer);
	cursor_bytes(block, trailer);
	return NULL;
}
