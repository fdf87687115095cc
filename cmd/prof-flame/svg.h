/* A flame graph as SVG: a still picture, and a script that brings it to life in a browser. */
#pragma once

#include "base/output.h"
#include "graph.h"

MUST_CHECK struct error *write_svg(const struct graph *graph, struct output *output);
