/* The report's summary in the terminal: what the user can change, first. */
#pragma once

#include "profile/own_code.h"
#include "profile/profile.h"

/* What the profile must keep. */
enum { HOTTEST_DETAIL = PROFILE_TID | PROFILE_STATE | PROFILE_PROCESS | PROFILE_WAITS };

/* Gives notice of the costliest programs and own functions, and of what each spends its time in. */
void announce_hottest(struct profile *profile, const struct own_code *own);
