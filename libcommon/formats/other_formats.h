/* Files that are easily taken for profiles that we read. */
#pragma once

#include "base/source.h"

/* If `start`, the first bytes of the source, is one of those: an error that names its format. */
MUST_CHECK struct error *refuse_other_format(const struct source *source, struct cursor start);
