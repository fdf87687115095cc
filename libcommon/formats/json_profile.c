/* A profile in JSON. Its members may come in any order, so only its end tells which kind it is. */
#include "formats/json_profile.h"

struct json_reader {
	struct importer importer;
	struct cpuprofile_reader *v8;
	struct speedscope_reader *speedscope;
	bool is_v8;
	bool is_speedscope;
};

static struct error *begin(struct importer *importer)
{
	struct json_reader *reader = CONTAINER_OF(importer, struct json_reader, importer);
	struct json_schema schemas[2];

	reader->v8 = cpuprofile_create(importer, &schemas[0]);
	reader->speedscope = speedscope_create(importer, &schemas[1]);
	TRY(json_read(importer->source, schemas, COUNT_OF(schemas)));
	TRY(speedscope_begin(reader->speedscope, &reader->is_speedscope));
	if (reader->is_speedscope)
		return NULL;
	TRY(cpuprofile_begin(reader->v8, &reader->is_v8));
	if (!reader->is_v8)
		return error_advise(
			error_create(
				"this JSON holds no CPU profile of V8, and none of speedscope"),
			"Open it in speedscope and export it from there, or give it the recording "
			"that it was made from.");
	if (importer->inputs->event)
		importer_notice(importer, "--event is ignored, since there is only one");
	return NULL;
}

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct json_reader *reader = CONTAINER_OF(importer, struct json_reader, importer);

	return reader->is_v8 ? cpuprofile_read_sample(reader->v8, found) :
			       speedscope_read_sample(reader->speedscope, found);
}

static void deinit(struct importer *importer)
{
	struct json_reader *reader = CONTAINER_OF(importer, struct json_reader, importer);

	if (reader->v8) {
		cpuprofile_destroy(reader->v8);
		speedscope_destroy(reader->speedscope);
	}
}

const struct import_format json_format = { sizeof(struct json_reader), begin, read_sample, deinit };
