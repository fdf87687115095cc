/* The whole graph as JSON, for the script to draw from. browser/graph.js names the fields. */
#pragma once

#include "base/output.h"
#include "graph.h"

MUST_CHECK struct error *write_data(const struct graph *graph, struct output *output);
