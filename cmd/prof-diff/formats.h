/* The ways to write a result. Each appends the whole document. */
#pragma once

#include "gate/wording.h"

/* The order of the words of --format. */
enum result_format { FORMAT_TEXT, FORMAT_MARKDOWN, FORMAT_JSON, FORMAT_JUNIT };

typedef void result_writer(const struct wording *wording, struct buffer *document);

result_writer write_text;
result_writer write_markdown;
result_writer write_json;
result_writer write_junit;
