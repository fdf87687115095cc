/* The input as a script, as the URL of a source map, and as such a map. */
#include <stdlib.h>

#include "runtimes/v8/source_map.h"
#include "runtimes/v8/url.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	SCOPED(outline) outline = { 0 };
	SCOPED(buffer) text = { 0 };
	AUTO(source_map) map = NULL;

	outline_scan(&outline, cursor_over(bytes, size));
	if (outline.map_url.start + outline.map_url.size > size)
		abort();
	if (!url_decode_data(cursor_over(bytes + outline.map_url.start, outline.map_url.size),
			     &text))
		buffer_add(&text, bytes, size);

	AUTO(source) source = source_from_buffer(&text);

	error_destroy(source_map_read(source, "/srv/app.js.map", &map));
	for (uint32_t position = 0; position < size; position += 1 + position / 8) {
		struct span name = outline_class(&outline, position);
		struct original_place original;

		outline_shares_line(&outline, position);
		if (name.start + name.size > size ||
		    (map && source_map_find(map, outline_locate(&outline, position), &original) &&
		     !original.file))
			abort();
	}
	return 0;
}
