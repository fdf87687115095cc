/* Names a Java method and finds its lines, from the class metadata that a Method leads to. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/hotspot/vm_structs.h"

/* As a bytecode index: the line is not known. */
enum { BCI_UNKNOWN = -2, BCI_ENTRY = -1 };

/* The method's bytecodes, of which a native method has none. */
struct address_range method_bytecodes(const struct vm_structs *vm, uint64_t method);

/* Sets the frame's names, which `cache` owns, and lines. Returns false if `method` is none. */
bool method_describe(const struct vm_structs *vm, struct frame_cache *cache, uint64_t method,
		     int64_t bci, struct runtime_frame *frame);
