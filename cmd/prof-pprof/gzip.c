#include "gzip.h"

#include <stdlib.h>

enum { STEP_SIZE = 65536, GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };

void gzip_init(struct gzip *gzip, struct output *output)
{
	*gzip = (struct gzip){ .output = output };
	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		memory_exhausted();
}

void gzip_deinit(struct gzip *gzip)
{
	deflateEnd(&gzip->stream);
}

static struct error *compress_step(struct gzip *gzip, uint8_t *bytes, size_t size, int flush)
{
	z_stream *stream = &gzip->stream;
	struct buffer *compressed = &gzip->output->buffer;

	stream->next_in = bytes;
	stream->avail_in = (uInt)size;
	do {
		stream->next_out = buffer_room(compressed, STEP_SIZE);
		stream->avail_out = STEP_SIZE;
		deflate(stream, flush);
		compressed->size += STEP_SIZE - stream->avail_out;
		TRY(output_drain(gzip->output));
	} while (stream->avail_out == 0);
	return NULL;
}

struct error *gzip_write(struct gzip *gzip, struct buffer *piece, bool is_last)
{
	for (size_t done = 0; done < piece->size; done += STEP_SIZE)
		TRY(compress_step(gzip, piece->bytes + done, MIN(piece->size - done, STEP_SIZE),
				  Z_NO_FLUSH));
	piece->size = 0;
	return is_last ? compress_step(gzip, NULL, 0, Z_FINISH) : NULL;
}
