/* Reads objects of the Java heap. A collection may move them, so what is read is checked. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* The object that the OopHandle at `handle` keeps alive, or 0. */
uint64_t java_handle_object(const struct jvm *jvm, uint64_t handle);

/* The Klass of an object. */
uint64_t java_class_of(const struct jvm *jvm, uint64_t object);

/*
 * The address in `object` of the field `name`, which the class `declarer` declares, as in
 * "java/lang/Thread". 0 if the object is no instance of that class.
 */
uint64_t java_find_field(const struct jvm *jvm, uint64_t object, const char *declarer,
			 const char *name);

/* These give the object that such a field refers to, or 0. */
uint64_t java_reference_at(const struct jvm *jvm, uint64_t field);
uint64_t java_read_reference(const struct jvm *jvm, uint64_t object, const char *declarer,
			     const char *name);

/* Appends a java.lang.String as UTF-8. A long one is cut. */
bool java_append_string(const struct jvm *jvm, uint64_t string, struct buffer *text);
