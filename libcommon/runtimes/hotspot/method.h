/* Names a Java method and finds its lines, from the class metadata that a Method leads to. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* As a bytecode index: the line is not known. */
enum { BCI_UNKNOWN = -2, BCI_ENTRY = -1 };

/* The method's bytecodes, of which a native method has none. */
struct address_range method_bytecodes(const struct jvm *jvm, uint64_t method);

/* Sets the frame's names, which the cache owns, and lines. Returns false if `method` is none. */
bool method_describe(struct jvm *jvm, uint64_t method, int64_t bci, struct runtime_frame *frame);

/* These append as UTF-8 the text of a Symbol, and of the one at `index` in a ConstantPool. */
bool vm_append_symbol(const struct jvm *jvm, uint64_t symbol, struct buffer *text);
bool vm_append_constant(const struct jvm *jvm, uint64_t pool, uint64_t index, struct buffer *text);
