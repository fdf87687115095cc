/* The notes of a core file: its process, threads and mapped files. */
#pragma once

#include "prof-dump/core/core.h"

/* Fills in what they tell. The regions of files are appended, in no order. */
void core_read_notes(struct core *core);
