#include "base/decompressor.h"

#include <stdlib.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

enum { STEP_SIZE = 256 * 1024, GZIP_WINDOW_BITS = MAX_WBITS + 16 };

struct decompressor {
	ZSTD_DCtx *zstd; /* NULL for gzip */
	size_t zstd_wants;
	z_stream gzip;
};

enum compression compression_recognize(struct cursor start)
{
	struct cursor whole = start;
	uint32_t magic = cursor_u32(&whole);

	if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
		return COMPRESSION_ZSTD;
	if (cursor_could_begin(start, "\x28\xb5\x2f\xfd", 4))
		return COMPRESSION_ZSTD;
	return cursor_could_begin(start, "\x1f\x8b\x08", 3) ? COMPRESSION_GZIP : COMPRESSION_NONE;
}

struct decompressor *decompressor_create(enum compression compression)
{
	struct decompressor *decompressor = memory_allocate(1, sizeof(*decompressor));
	bool ready;

	if (compression == COMPRESSION_ZSTD) {
		decompressor->zstd = ZSTD_createDCtx();
		ready = decompressor->zstd != NULL;
	} else {
		ready = inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) == Z_OK;
	}
	if (!ready)
		memory_exhausted();
	return decompressor;
}

void decompressor_destroy(struct decompressor *decompressor)
{
	if (!decompressor)
		return;
	if (decompressor->zstd)
		ZSTD_freeDCtx(decompressor->zstd);
	else
		inflateEnd(&decompressor->gzip);
	free(decompressor);
}

/* Gives zstd no more than it asks for, one block, so that damage costs no earlier block. */
static struct error *step_zstd(struct decompressor *decompressor, struct cursor *input,
			       struct buffer *output, bool *finished)
{
	size_t wanted = decompressor->zstd_wants ? decompressor->zstd_wants : 1;
	ZSTD_inBuffer in = { input->next, wanted < cursor_left(input) ? wanted : cursor_left(input),
			     0 };
	ZSTD_outBuffer out = { buffer_room(output, STEP_SIZE), STEP_SIZE, 0 };
	size_t result = ZSTD_decompressStream(decompressor->zstd, &out, &in);

	if (ZSTD_isError(result))
		return error_create("zstd: %s", ZSTD_getErrorName(result));
	cursor_bytes(input, in.pos);
	output->size += out.pos;
	decompressor->zstd_wants = result;
	*finished = result == 0;
	return NULL;
}

static struct error *step_gzip(z_stream *gzip, struct cursor *input, struct buffer *output,
			       bool *finished)
{
	uInt offered = cursor_left(input) < STEP_SIZE ? (uInt)cursor_left(input) : STEP_SIZE;

	gzip->next_in = input->next;
	gzip->avail_in = offered;
	gzip->next_out = buffer_room(output, STEP_SIZE);
	gzip->avail_out = STEP_SIZE;
	int status = inflate(gzip, Z_SYNC_FLUSH);
	if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
		return error_create("gzip: %s", gzip->msg ? gzip->msg : zError(status));
	cursor_bytes(input, offered - gzip->avail_in);
	output->size += STEP_SIZE - gzip->avail_out;
	*finished = status == Z_STREAM_END;
	if (*finished)
		inflateReset(gzip);
	return NULL;
}

struct error *decompressor_step(struct decompressor *decompressor, struct cursor *input,
				struct buffer *output, bool *finished)
{
	if (decompressor->zstd)
		return step_zstd(decompressor, input, output, finished);
	return step_gzip(&decompressor->gzip, input, output, finished);
}
