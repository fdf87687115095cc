/* The kinds of profile in JSON. One pass over a document fills a reader for each kind. */
#pragma once

#include "formats/importer.h"
#include "formats/json.h"

/* These set the schema by which json_read() fills the new reader. */
struct cpuprofile_reader *cpuprofile_create(struct importer *importer, struct json_schema *schema);
struct speedscope_reader *speedscope_create(struct importer *importer, struct json_schema *schema);

void cpuprofile_destroy(struct cpuprofile_reader *reader);
void speedscope_destroy(struct speedscope_reader *reader);

/* After json_read(), these tell whether the document is of that kind, and if so set the header. */
MUST_CHECK struct error *cpuprofile_begin(struct cpuprofile_reader *reader, bool *has_profiles);
MUST_CHECK struct error *speedscope_begin(struct speedscope_reader *reader, bool *has_profiles);

/* As import_format.read_sample. */
MUST_CHECK struct error *cpuprofile_read_sample(struct cpuprofile_reader *reader, bool *found);
MUST_CHECK struct error *speedscope_read_sample(struct speedscope_reader *reader, bool *found);
