/*
 * The HotSpot JVM, which is never stopped. Its frames are all on the machine stack, so the sample's
 * copy holds them; the code and the class metadata that they point to are read afterwards.
 */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_kind hotspot_kind;
