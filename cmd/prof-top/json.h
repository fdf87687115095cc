/* A view for programs: one JSON array, with a row on each line. */
#pragma once

#include "base/output.h"
#include "view.h"

MUST_CHECK struct error *write_json(const struct top_view *view, struct output *output);
