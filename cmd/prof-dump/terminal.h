/* Shows a dump to a person, through prof-symbolize and prof-decode --backtrace. */
#pragma once

#include "prof-dump/dump.h"

/* `sysroot` may be NULL. */
MUST_CHECK struct error *dump_show(struct dump *dump, const char *sysroot, int terminal);
