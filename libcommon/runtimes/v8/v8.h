/* The JavaScript frames of node. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_kind v8_kind;
