/* A view for people: a table, callers and callees, or annotated source or instructions. */
#pragma once

#include "base/output.h"
#include "view.h"

MUST_CHECK struct error *write_text(const struct top_view *view, struct output *output);
