#include "stream/block_writer.h"

#include <zlib.h>

#include "base/source.h"
#include "stream/format.h"

/* A block that has grown this large is closed without waiting for the caller's next flush. */
enum { FULL_BLOCK_SIZE = 256 * 1024 };

void block_writer_init(struct block_writer *writer, struct sink *sink, bool compress)
{
	*writer = (struct block_writer){ .sink = sink };
	if (!compress)
		return;
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor)
		memory_exhausted();
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
}

void block_writer_deinit(struct block_writer *writer)
{
	ZSTD_freeCCtx(writer->compressor);
	buffer_deinit(&writer->block);
	buffer_deinit(&writer->compressed);
	error_destroy(writer->failure);
}

static struct error *compress_more(struct block_writer *writer, ZSTD_inBuffer in,
				   ZSTD_EndDirective directive)
{
	size_t room = ZSTD_CStreamOutSize();
	size_t pending;

	do {
		ZSTD_outBuffer out = { buffer_room(&writer->compressed, room), room, 0 };

		pending = ZSTD_compressStream2(writer->compressor, &out, &in, directive);
		if (ZSTD_isError(pending))
			return error_create("cannot compress: %s", ZSTD_getErrorName(pending));
		writer->compressed.size += out.pos;
	} while (pending > 0);
	return NULL;
}

/* Idle threads can compress past the ratio that readers accept. A skippable frame makes it up. */
static struct error *compress_block(struct block_writer *writer, ZSTD_EndDirective directive)
{
	struct buffer *compressed = &writer->compressed;
	size_t least = writer->block.size / SOURCE_MAX_RATIO + 1;

	compressed->size = 0;
	TRY(compress_more(writer, (ZSTD_inBuffer){ writer->block.bytes, writer->block.size, 0 },
			  directive));
	if (compressed->size >= least)
		return NULL;
	TRY(compress_more(writer, (ZSTD_inBuffer){ 0 }, ZSTD_e_end));
	buffer_add_fixed(compressed, ZSTD_MAGIC_SKIPPABLE_START, sizeof(uint32_t));
	buffer_add_fixed(compressed, least, sizeof(uint32_t));
	memset(buffer_room(compressed, least), 0, least);
	compressed->size += least;
	return NULL;
}

static struct error *send_block(struct block_writer *writer, ZSTD_EndDirective directive)
{
	const struct buffer *bytes = writer->compressor ? &writer->compressed : &writer->block;

	if (writer->compressor)
		TRY(compress_block(writer, directive));
	return writer->sink->write(writer->sink, bytes->bytes, bytes->size);
}

void block_writer_close(struct block_writer *writer, uint8_t type, const struct buffer *fields)
{
	struct buffer *block = &writer->block;

	buffer_add_byte(block, type);
	buffer_add_uleb(block, fields->size + CHECKSUM_SIZE);
	buffer_add(block, fields->bytes, fields->size);
	writer->checksum = (uint32_t)crc32_z(writer->checksum, block->bytes, block->size);
	buffer_add_fixed(block, writer->checksum, CHECKSUM_SIZE);
	if (!writer->failure)
		writer->failure =
			send_block(writer, type == RECORD_END ? ZSTD_e_end : ZSTD_e_flush);
	block->size = 0;
}

void block_writer_begin_segment(struct block_writer *writer)
{
	writer->checksum = 0;
	writer->horizon = 0;
	buffer_add_text(&writer->block, STREAM_MAGIC);
	buffer_add_fixed(&writer->block, STREAM_VERSION, VERSION_SIZE);
}

void block_writer_add(struct block_writer *writer, uint8_t type, const void *payload, size_t size)
{
	if (size > MAX_PAYLOAD_SIZE && !writer->failure)
		writer->failure =
			error_create("cannot write a record of %zu bytes: the limit is %d", size,
				     MAX_PAYLOAD_SIZE);
	if (writer->block.size >= FULL_BLOCK_SIZE)
		block_writer_flush(writer, writer->horizon);
	buffer_add_byte(&writer->block, type);
	buffer_add_uleb(&writer->block, size);
	buffer_add(&writer->block, payload, size);
}

void block_writer_flush(struct block_writer *writer, uint64_t horizon)
{
	SCOPED(buffer) fields = { 0 };

	writer->horizon = horizon;
	buffer_add_uleb(&fields, horizon);
	block_writer_close(writer, RECORD_FLUSH, &fields);
}
