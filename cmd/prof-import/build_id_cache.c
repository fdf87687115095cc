#include "build_id_cache.h"

#include <stdlib.h>

#include "base/buffer.h"

char *build_id_cache_path(const uint8_t *build_id, size_t size, const char *name)
{
	const char *folder = getenv("PERF_BUILDID_DIR");
	const char *home = getenv("HOME");
	SCOPED(buffer) path = { 0 };

	if (folder)
		buffer_add_text(&path, folder);
	else
		buffer_printf(&path, "%s/.debug", home ? home : "");
	buffer_add_text(&path, "/.build-id/");
	buffer_add_hex(&path, build_id, 1);
	buffer_add_byte(&path, '/');
	buffer_add_hex(&path, build_id + 1, size - 1);
	buffer_printf(&path, "/%s", name);
	return buffer_take_text(&path);
}
