/* The first answer that a report gives, before its page is opened. */
#pragma once

#include "profile/profile.h"

/* Tells the user of the few functions that cost the most themselves. */
void announce_hottest(const struct profile *profile);
