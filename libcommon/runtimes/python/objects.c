#include "runtimes/python/objects.h"

enum { MAX_ITEMS = 1 << 18 };

/* The bits of a string's `state`, after those for `interned`. */
enum { CHARACTER_SIZE_BITS = 7, STRING_IS_COMPACT = 1 << 3, STRING_IS_ASCII = 1 << 4 };

/* PyDictKeysObject, up to 3.10 and from 3.11. Its entries follow its indices. */
enum { OLD_KEYS_SIZE = 8, OLD_KEYS_COUNT = 32, OLD_KEYS_INDICES = 40 };
enum { KEYS_LOG2_INDEX_BYTES = 9, KEYS_KIND = 10, KEYS_COUNT = 24, KEYS_INDICES = 32 };
enum { KIND_GENERAL = 0, ENTRY_SIZE = 3 * WORD, STRING_ENTRY_SIZE = 2 * WORD };

/* From 3.13, PyDictValues has a head. */
enum { VALUES_VALID = 3, VALUES_HEAD_SIZE = 8 };

enum { TYPE_INLINE_VALUES = 1 << 2, TYPE_MANAGED_DICT = 1 << 4 };

/* Python keeps a byte that was not UTF-8 in a file's name as a lone surrogate. */
static void add_character(struct buffer *text, uint32_t character)
{
	if (character >= 0xdc80 && character <= 0xdcff)
		buffer_add_byte(text, (uint8_t)character);
	else
		buffer_add_code_point(text, character);
}

bool python_append_string(struct python *python, uint64_t string, struct buffer *text)
{
	const struct python_layout *layout = &python->layout;
	struct target_memory *memory = python->runtime.memory;
	unsigned interned_bits = layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
	uint32_t state =
		target_u32(memory, string + layout->offsets.unicode_state) >> interned_bits;
	uint64_t length = target_u64(memory, string + layout->offsets.unicode_length);
	uint64_t data = string + layout->offsets.unicode_ascii_data;
	size_t size = state & CHARACTER_SIZE_BITS;

	if (!(state & STRING_IS_COMPACT) || (size != 1 && size != 2 && size != 4))
		return false;
	/* PyCompactUnicodeObject adds utf8_length and utf8, and before 3.12 wstr_length. */
	if (!(state & STRING_IS_ASCII))
		data += (layout->minor < 12 ? 3 : 2) * sizeof(uint64_t);
	for (uint64_t i = 0; i < length && text->size < MAX_RUNTIME_TEXT; i++) {
		uint32_t character = 0;

		if (!target_read(memory, data + i * size, &character, size))
			return false;
		add_character(text, character);
	}
	return true;
}

static struct python_items read_old_keys(struct python *python, uint64_t keys)
{
	struct target_memory *memory = python->runtime.memory;
	uint64_t size = target_u64(memory, keys + OLD_KEYS_SIZE);
	uint64_t index_size = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : 4;

	return (struct python_items){ python, keys + OLD_KEYS_INDICES + size * index_size,
				      ENTRY_SIZE,
				      .left = target_u64(memory, keys + OLD_KEYS_COUNT) };
}

static struct python_items read_keys(struct python *python, uint64_t keys)
{
	struct target_memory *memory = python->runtime.memory;
	uint64_t index_bytes = UINT64_C(1) << target_u8(memory, keys + KEYS_LOG2_INDEX_BYTES) % 64;
	bool is_general = target_u8(memory, keys + KEYS_KIND) == KIND_GENERAL;

	return (struct python_items){ python, keys + KEYS_INDICES + index_bytes,
				      is_general ? ENTRY_SIZE : STRING_ENTRY_SIZE,
				      .left = target_u64(memory, keys + KEYS_COUNT) };
}

/* `values` is 0 if they are in the entries of `keys`. */
static struct python_items items_of(struct python *python, uint64_t keys, uint64_t values)
{
	unsigned minor = python->layout.minor;
	struct python_items items = (minor <= 10 ? read_old_keys : read_keys)(python, keys);

	items.value = values && minor >= 13 ? values + VALUES_HEAD_SIZE : values;
	items.left = items.left <= MAX_ITEMS ? items.left : 0;
	return items;
}

struct python_items python_dict_items(struct python *python, uint64_t dict)
{
	const struct python_layout *layout = &python->layout;

	return items_of(python, python_member(python, dict, layout->dict_keys),
			python_member(python, dict, layout->dict_values));
}

bool python_next_item(struct python_items *items, struct python_item *item)
{
	struct target_memory *memory = items->python->runtime.memory;

	/* An item that was deleted has no value. */
	for (item->value = 0; !item->value && items->left; items->left--) {
		uint64_t end = items->entry + items->entry_size;

		*item = (struct python_item){
			items->entry_size == ENTRY_SIZE ? target_u64(memory, items->entry) : 0,
			target_u64(memory, end - STRING_ENTRY_SIZE),
			target_u64(memory, items->value ? items->value : end - WORD),
		};
		items->entry = end;
		items->value += items->value ? WORD : 0;
	}
	return item->value;
}

bool python_is_string(struct python *python, uint64_t object, const char *wanted)
{
	uint64_t length = python_word(python, object + python->layout.offsets.unicode_length);
	SCOPED(buffer) text = { 0 };

	return length == strlen(wanted) && python_append_string(python, object, &text) &&
	       !strcmp(buffer_text(&text), wanted);
}

static uint64_t search(struct python_items items, const char *key)
{
	for (struct python_item item; python_next_item(&items, &item);)
		if (python_is_string(items.python, item.key, key))
			return item.value;
	return 0;
}

uint64_t python_dict_get(struct python *python, uint64_t dict, const char *key)
{
	return dict ? search(python_dict_items(python, dict), key) : 0;
}

/*
 * From 3.11 an instance has no dictionary until one is asked for, only values for its class's
 * keys. Returns those, or 0. `slot` is the word before the object that would hold the dictionary.
 */
static uint64_t find_bare_values(struct python *python, uint64_t object, uint64_t type,
				 uint64_t slot)
{
	const struct python_layout *layout = &python->layout;
	struct target_memory *memory = python->runtime.memory;

	if (layout->minor == 11)
		return target_u64(memory, slot - WORD);
	if (layout->minor == 12) {
		uint64_t tagged = target_u64(memory, slot);

		return tagged % 2 ? tagged + 1 : 0;
	}

	uint64_t values = object + python_member(python, type, layout->type_basic_size);

	return python_member(python, type, layout->type_flags) & TYPE_INLINE_VALUES &&
			       target_u8(memory, values + VALUES_VALID) ?
		       values :
		       0;
}

uint64_t python_attribute(struct python *python, uint64_t object, const char *name)
{
	const struct python_layout *layout = &python->layout;
	uint64_t type = python_member(python, object, layout->object_type);
	uint64_t slot = object + python_member(python, type, layout->type_dict_offset);
	uint64_t values = 0;

	if (layout->minor >= 11 &&
	    python_member(python, type, layout->type_flags) & TYPE_MANAGED_DICT) {
		slot = object - (layout->is_free_threaded ? WORD : 3 * WORD);
		values = find_bare_values(python, object, type, slot);
	}
	if (!values)
		return python_dict_get(python, python_word(python, slot), name);
	return search(items_of(python, python_member(python, type, layout->type_keys), values),
		      name);
}

uint64_t python_module_variable(struct python *python, uint64_t interpreter, const char *module,
				const char *name)
{
	uint64_t modules =
		python_word(python, interpreter + python->layout.offsets.interpreter_modules);
	uint64_t found = python_dict_get(python, modules, module);

	return python_dict_get(
		python, found ? python_member(python, found, python->layout.module_dict) : 0, name);
}
