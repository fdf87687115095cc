/* What the sampler inside a Ruby or a Perl writes to its channel. */
#pragma once

#include "observation/channel_record.h"
#include "observation/observation.h"

/*
 * The SAMPLE that a sampler's record describes, the GAP if it has no frames, or the COMM; without
 * time, ids or weight. NULL if it is malformed. `periods` is set to how many it stands for.
 */
struct observation *script_sample_observe(const struct channel_record *record, uint32_t *periods);
