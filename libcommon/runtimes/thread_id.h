/* Tells which thread a pthread_t of the target stands for. */
#pragma once

#include "runtimes/runtime.h"

/* Whether `pthread`, made by glibc or musl, is the thread that the kernel calls `tid`. */
bool pthread_has_tid(const struct runtime *runtime, uint64_t pthread, int32_t tid);
