/* Shows a dump to a person, through prof-symbolize and prof-decode --backtrace. */
#pragma once

#include "prof-dump/dump.h"

MUST_CHECK struct error *dump_show(struct dump *dump, int terminal);
