#include "base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decompressor.h"

/* The file, its own compression, and one more that someone put round that. */
enum { MAX_LAYERS = 3, READ_SIZE = 256 * 1024 };

/* The bytes of the file, or those that come of decompressing the layer below. */
struct layer {
	struct buffer held;
	size_t read;	 /* how much of `held` has been consumed */
	uint64_t offset; /* of the first unread byte */
	bool ended;	 /* no more will be added to `held` */
	enum compression compression;
	struct decompressor *decompressor;
	bool between_frames;
};

struct source {
	char *path;
	int descriptor;
	struct layer layers[MAX_LAYERS];
	size_t top;
	uint64_t expanded; /* bytes that decompression has made */
	bool cut;
};

static struct cursor unread(const struct layer *layer)
{
	struct cursor window = cursor_over(layer->held.bytes, layer->held.size);

	cursor_seek(&window, layer->read);
	return cursor_slice(&window, cursor_left(&window));
}

static void consume(struct layer *layer, size_t size)
{
	layer->read += size;
	layer->offset += size;
}

static void layer_deinit(struct layer *layer)
{
	buffer_deinit(&layer->held);
	decompressor_destroy(layer->decompressor);
	*layer = (struct layer){ 0 };
}

struct error *source_open(const char *path, struct source **result)
{
	bool standard = !strcmp(path, "-");
	int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (descriptor < 0)
		return error_system(errno, "cannot open %s", path);
	struct source *source = memory_allocate(1, sizeof(*source));
	source->path = text_copy(path);
	source->descriptor = descriptor;
	*result = source;
	return NULL;
}

struct source *source_from_buffer(struct buffer *bytes)
{
	struct source *source = memory_allocate(1, sizeof(*source));

	source->path = text_copy("memory");
	source->descriptor = -1;
	source->layers[0] = (struct layer){ .held = *bytes, .ended = true };
	*bytes = (struct buffer){ 0 };
	return source;
}

void source_destroy(struct source *source)
{
	if (!source)
		return;
	if (source->descriptor > STDIN_FILENO)
		close(source->descriptor);
	for (size_t i = 0; i <= source->top; i++)
		layer_deinit(&source->layers[i]);
	free(source->path);
	free(source);
}

static struct error *read_more(struct source *source)
{
	struct layer *layer = &source->layers[0];
	struct pollfd readable = { .fd = source->descriptor, .events = POLLIN };
	ssize_t size = read(source->descriptor, buffer_room(&layer->held, READ_SIZE), READ_SIZE);

	if (size >= 0) {
		layer->held.size += (size_t)size;
		layer->ended = size == 0;
	} else if (errno == EAGAIN) { /* another holder of the pipe made it non-blocking */
		poll(&readable, 1, -1);
	} else if (errno != EINTR) {
		return error_system(errno, "cannot read");
	}
	return NULL;
}

static struct error *check_ratio(const struct source *source)
{
	if (source->expanded <= SOURCE_FREE_BYTES + source->layers[0].offset * SOURCE_MAX_RATIO)
		return NULL;
	return error_advise(
		error_create("compressed data expands past the limit of %d to 1", SOURCE_MAX_RATIO),
		"If you trust the file, decompress it first.");
}

static struct error *fill(struct source *source, size_t level, size_t wanted);

/* The layer goes on only if another frame of the same kind follows. */
static struct error *look_for_next_frame(struct source *source, size_t level)
{
	struct layer *layer = &source->layers[level];

	TRY(fill(source, level - 1, COMPRESSION_MAGIC_SIZE));
	layer->ended = compression_recognize(unread(layer - 1)) != layer->compression;
	layer->between_frames = false;
	return NULL;
}

static struct error *decompress_more(struct source *source, size_t level)
{
	struct layer *layer = &source->layers[level];
	struct layer *below = layer - 1;
	struct cursor input = unread(below);
	size_t size_before = layer->held.size;

	if (layer->between_frames)
		return look_for_next_frame(source, level);
	struct error *error = decompressor_step(layer->decompressor, &input, &layer->held,
						&layer->between_frames);
	if (error)
		return error_advise(
			error_wrap(error, "damaged near offset %" PRIu64, below->offset),
			DAMAGE_REMEDY);
	consume(below, cursor_offset(&input));
	source->expanded += layer->held.size - size_before;
	if (layer->held.size > size_before || layer->between_frames || cursor_left(&input) > 0)
		return check_ratio(source);

	TRY(fill(source, level - 1, 1));
	if (below->read == below->held.size)
		source->cut = layer->ended = true;
	return NULL;
}

static struct error *fill(struct source *source, size_t level, size_t wanted)
{
	struct layer *layer = &source->layers[level];

	while (layer->held.size - layer->read < wanted && !layer->ended) {
		if (layer->read > 0) {
			layer->held.size -= layer->read;
			memmove(layer->held.bytes, layer->held.bytes + layer->read,
				layer->held.size);
			layer->read = 0;
		}
		TRY(level == 0 ? read_more(source) : decompress_more(source, level));
	}
	return NULL;
}

struct error *source_begin_piece(struct source *source)
{
	for (;;) {
		struct cursor window;

		TRY(source_peek(source, COMPRESSION_MAGIC_SIZE, &window));
		enum compression compression = compression_recognize(window);
		if (compression != COMPRESSION_NONE) {
			if (source->top + 1 == MAX_LAYERS)
				return error_advise(error_create("compressed more than twice over"),
						    "Decompress it first.");
			struct layer *layer = &source->layers[++source->top];
			layer->compression = compression;
			layer->decompressor = decompressor_create(compression);
		} else if (cursor_left(&window) == 0 && source->top > 0) {
			layer_deinit(&source->layers[source->top--]);
		} else {
			return NULL;
		}
	}
}

struct error *source_peek(struct source *source, size_t wanted, struct cursor *window)
{
	TRY(fill(source, source->top, wanted));
	*window = unread(&source->layers[source->top]);
	return NULL;
}

void source_consume(struct source *source, size_t size)
{
	consume(&source->layers[source->top], size);
}

void source_allow_expansion(struct source *source, size_t size)
{
	source->expanded -= MIN(size, source->expanded);
}

const char *source_path(const struct source *source)
{
	return source->path;
}

const char *source_name(const struct source *source)
{
	return strcmp(source->path, "-") != 0 ? source->path : "standard input";
}

uint64_t source_offset(const struct source *source)
{
	return source->layers[source->top].offset;
}

bool source_is_compressed(const struct source *source)
{
	return source->top > 0;
}

bool source_is_cut(const struct source *source)
{
	return source->cut;
}
