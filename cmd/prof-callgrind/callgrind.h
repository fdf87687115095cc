/* A profile in callgrind's format. */
#pragma once

#include "base/output.h"
#include "profile/profile.h"

MUST_CHECK struct error *write_callgrind(const struct profile *profile, bool by_thread,
					 struct output *output);
