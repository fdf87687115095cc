#include "runtimes/hotspot/objects.h"

#include "runtimes/hotspot/method.h"

enum { MAX_SUPERCLASSES = 64, MAX_FIELDS = 1024 };

/* An object begins with a mark word. In a compact header, the class is in its highest bits. */
enum { MARK_SIZE = 8, COMPACT_CLASS_SHIFT = 42 };

/* The elements of an Array<u1> or Array<u2> follow its length. */
enum { METADATA_ARRAY_DATA = 4 };

#define STRING_CLASS "java/lang/String"

/*
 * The generational ZGC keeps a colour in the low bits of a reference. One of a bad colour may lead
 * to where its object used to be, and gives 0.
 */
static uint64_t read_wide_reference(const struct jvm *jvm, uint64_t address)
{
	uint64_t reference = vm_word(jvm, address);
	uint64_t globals = jvm->flags[FLAG_ZGC] ? vm_read(jvm, 0, VM_Z_GLOBALS) : 0;
	uint64_t bad_mask = globals ? vm_word(jvm, vm_read(jvm, globals, VM_Z_BAD_MASK)) : 0;

	if (!bad_mask)
		return reference;
	return reference & bad_mask ?
		       0 :
		       reference >> vm_word(jvm, vm_read(jvm, globals, VM_Z_SHIFT)) % 64;
}

uint64_t java_handle_object(const struct jvm *jvm, uint64_t handle)
{
	/* Before Java 16 the JVM's own structures pointed straight at their objects. */
	return read_wide_reference(jvm, jvm->version < 16 ? handle : vm_word(jvm, handle));
}

static uint64_t widen(const struct jvm *jvm, uint64_t narrow, enum vm_field base,
		      enum vm_field shift)
{
	return narrow ? vm_read(jvm, 0, base) + (narrow << vm_read(jvm, 0, shift) % 64) : 0;
}

uint64_t java_class_of(const struct jvm *jvm, uint64_t object)
{
	if (!jvm->flags[FLAG_NARROW_CLASSES])
		return vm_word(jvm, object + MARK_SIZE);
	return widen(jvm,
		     jvm->flags[FLAG_COMPACT_HEADERS] ?
			     vm_word(jvm, object) >> COMPACT_CLASS_SHIFT :
			     target_u32(jvm->runtime.memory, object + MARK_SIZE),
		     VM_CLASS_BASE, VM_CLASS_SHIFT);
}

static bool is_named(const struct jvm *jvm, uint64_t klass, uint64_t index, const char *name)
{
	SCOPED(buffer) text = { 0 };

	return vm_append_constant(jvm, vm_read(jvm, klass, VM_KLASS_POOL), index, &text) &&
	       !strcmp(buffer_text(&text), name);
}

/* Up to Java 20 a field has six 16-bit slots, of which the last two hold a tagged offset. */
static uint32_t search_field_array(const struct jvm *jvm, uint64_t klass, const char *name)
{
	enum { FIELD_SIZE = 12, FIELD_NAME = 2, FIELD_OFFSET = 8, TAG_BITS = 2 };
	uint64_t field = vm_read(jvm, klass, VM_KLASS_FIELDS) + METADATA_ARRAY_DATA;
	uint64_t count = vm_read(jvm, klass, VM_KLASS_FIELD_COUNT);

	for (size_t i = 0; i < count && i < MAX_FIELDS; i++, field += FIELD_SIZE)
		if (is_named(jvm, klass, target_u16(jvm->runtime.memory, field + FIELD_NAME), name))
			return target_u32(jvm->runtime.memory, field + FIELD_OFFSET) >> TAG_BITS;
	return 0;
}

/* Later versions have a stream of numbers. Three of a field's flags each add one to its five. */
static uint32_t search_field_stream(const struct jvm *jvm, uint64_t klass, const char *name)
{
	enum { NAME, SIGNATURE, OFFSET, ACCESS_FLAGS, FIELD_FLAGS, NUMBER_COUNT };
	enum { INITIALIZED = 1 << 0, GENERIC = 1 << 2, CONTENDED = 1 << 4 };
	uint64_t next = vm_read(jvm, klass, VM_KLASS_FIELDS) + METADATA_ARRAY_DATA;
	uint32_t count = vm_read_compressed(jvm, &next);

	vm_read_compressed(jvm, &next); /* how many fields the JVM has injected */
	for (size_t i = 0; i < count && i < MAX_FIELDS; i++) {
		uint32_t field[NUMBER_COUNT];

		for (size_t j = 0; j < NUMBER_COUNT; j++)
			field[j] = vm_read_compressed(jvm, &next);
		if (is_named(jvm, klass, field[NAME], name))
			return field[OFFSET];
		for (uint32_t more = field[FIELD_FLAGS] & (INITIALIZED | GENERIC | CONTENDED); more;
		     more &= more - 1)
			vm_read_compressed(jvm, &next);
	}
	return 0;
}

static uint64_t find_superclass(const struct jvm *jvm, uint64_t klass, const char *name)
{
	SCOPED(buffer) text = { 0 };

	for (size_t i = 0; klass && i < MAX_SUPERCLASSES; i++, text.size = 0) {
		if (vm_append_symbol(jvm, vm_read(jvm, klass, VM_KLASS_NAME), &text) &&
		    !strcmp(buffer_text(&text), name))
			return klass;
		klass = vm_read(jvm, klass, VM_KLASS_SUPER);
	}
	return 0;
}

uint64_t java_find_field(const struct jvm *jvm, uint64_t object, const char *declarer,
			 const char *name)
{
	uint64_t klass = object ? find_superclass(jvm, java_class_of(jvm, object), declarer) : 0;

	if (!klass)
		return 0;

	uint32_t offset =
		(jvm->version < 21 ? search_field_array : search_field_stream)(jvm, klass, name);

	return offset ? object + offset : 0;
}

uint64_t java_reference_at(const struct jvm *jvm, uint64_t field)
{
	if (!jvm->flags[FLAG_NARROW_OOPS])
		return read_wide_reference(jvm, field);
	return widen(jvm, target_u32(jvm->runtime.memory, field), VM_OOP_BASE, VM_OOP_SHIFT);
}

uint64_t java_read_reference(const struct jvm *jvm, uint64_t object, const char *declarer,
			     const char *name)
{
	return java_reference_at(jvm, java_find_field(jvm, object, declarer, name));
}

bool java_append_string(const struct jvm *jvm, uint64_t string, struct buffer *text)
{
	struct target_memory *memory = jvm->runtime.memory;
	uint64_t array = java_read_reference(jvm, string, STRING_CLASS, "value");
	uint64_t class_size = jvm->flags[FLAG_COMPACT_HEADERS] ? 0 :
			      jvm->flags[FLAG_NARROW_CLASSES]  ? 4 :
								 8;
	uint64_t length_field = array + MARK_SIZE + class_size;
	uint64_t coder = java_find_field(jvm, string, STRING_CLASS, "coder");
	/* Java 8 has no coder, and an array of char. Later the array is of bytes. */
	uint64_t size = (uint64_t)target_u32(memory, length_field) * (coder ? 1 : 2);
	/* Older versions begin the elements of an array at a whole word. */
	uint64_t padding = jvm->version < 23 && !jvm->flags[FLAG_NARROW_CLASSES] ? 4 : 0;
	SCOPED(buffer) bytes = { 0 };

	if (!array || !find_superclass(jvm, java_class_of(jvm, array), coder ? "[B" : "[C") ||
	    !target_append(memory, length_field + sizeof(uint32_t) + padding,
			   MIN(size, MAX_RUNTIME_TEXT), MAX_RUNTIME_TEXT, &bytes))
		return false;
	runtime_add_units(text, &bytes, !coder || target_u8(memory, coder) ? 2 : 1);
	return true;
}
