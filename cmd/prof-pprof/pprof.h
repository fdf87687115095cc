/* A profile as a gzipped profile.proto. */
#pragma once

#include "base/output.h"
#include "profile/profile.h"

MUST_CHECK struct error *write_pprof(const struct profile *profile, struct output *output);
