/* find-original MAP LINE:COLUMN...: prints what a source map has for each place, counted from 0. */
#include <stdio.h>
#include <stdlib.h>

#include "runtimes/v8/source_map.h"

static struct error *find_places(const char *path, char **places)
{
	AUTO(source) source = NULL;
	AUTO(source_map) map = NULL;

	TRY(source_open(path, &source));
	TRY(source_map_read(source, "/srv/out/app.js.map", &map));
	for (; *places; places++) {
		char *rest = *places;
		uint32_t line = (uint32_t)strtoul(rest, &rest, 10);
		struct text_place place = { line,
					    (uint32_t)strtoul(rest + (*rest == ':'), NULL, 10) };
		struct original_place original;

		if (source_map_find(map, place, &original))
			printf("%s:%u:%u %s\n", original.file, original.place.line,
			       original.place.column, original.name ? original.name : "-");
		else
			puts("-");
	}
	return NULL;
}

int main(int argc, char **argv)
{
	AUTO(error) error = argc < 2 ? NULL : find_places(argv[1], argv + 2);

	if (error)
		fprintf(stderr, "%s\n", error->message);
	return error != NULL;
}
