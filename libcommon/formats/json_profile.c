/* A profile in JSON. Its members may come in any order, so only its end tells which kind it is. */
#include "formats/speedscope_samples.h"
#include "formats/v8_samples.h"

struct json_reader {
	struct importer importer;
	struct v8_samples v8;
	struct speedscope_samples speedscope;
	enum { KIND_UNKNOWN, KIND_V8, KIND_SPEEDSCOPE } kind;
};

static struct error *load(struct json_reader *reader)
{
	struct importer *importer = &reader->importer;
	const struct json_schema schemas[] = { v8_profiles_schema(&reader->v8.profiles),
					       speedscope_file_schema(&reader->speedscope.file) };

	TRY(json_read(importer->request.source, schemas, COUNT_OF(schemas)));
	v8_profiles_finish(&reader->v8.profiles);
	if (reader->speedscope.file.profiles.count) {
		reader->kind = KIND_SPEEDSCOPE;
		return speedscope_samples_begin(&reader->speedscope, importer);
	}
	if (!reader->v8.profiles.list.count)
		return error_advise(
			error_create(
				"this JSON holds no CPU profile of V8, and none of speedscope"),
			"Open it in speedscope and export it from there, or give it the recording "
			"that it was made from.");
	if (importer->request.inputs->event)
		importer_notice(importer, "--event is ignored, since there is only one");
	reader->kind = KIND_V8;
	return v8_samples_begin(&reader->v8, importer);
}

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct json_reader *reader = CONTAINER_OF(importer, struct json_reader, importer);

	if (reader->kind == KIND_UNKNOWN)
		TRY(load(reader));
	return reader->kind == KIND_V8 ?
		       v8_samples_next(&reader->v8, importer, found) :
		       speedscope_samples_next(&reader->speedscope, importer, found);
}

static void deinit(struct importer *importer)
{
	struct json_reader *reader = CONTAINER_OF(importer, struct json_reader, importer);

	v8_samples_deinit(&reader->v8);
	speedscope_samples_deinit(&reader->speedscope);
}

struct reader *json_reader_create(const struct import_request *request)
{
	static const struct import_format format = { sizeof(struct json_reader), read_sample,
						     deinit };

	return importer_create(&format, request);
}
