/* The functions of libjvm under which it collects, compiles and waits. They vary with versions. */
#pragma once

#include "runtimes/own_work.h"

extern const struct work_pattern hotspot_work[];
