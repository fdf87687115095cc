/* The names of subs and files, spelled as the sampler that runs inside Perl spells them. */
#include "runtimes/perl/perl.h"

enum { OP_TYPE_MASK = 0x1ff, HEK_IS_UTF8 = 1 };

/* A key that is not marked as UTF-8 is Latin-1. */
static void add_hek(struct perl *perl, uint64_t hek, struct buffer *text)
{
	struct target_memory *memory = perl->runtime.memory;
	uint64_t key = hek + perl->layout->hek_key;
	uint32_t length = target_u32(memory, hek + perl->layout->hek_length);
	bool is_utf8 = target_u8(memory, key + length + 1) & HEK_IS_UTF8;
	SCOPED(buffer) latin1 = { 0 };

	target_append(memory, key, MIN(length, MAX_RUNTIME_TEXT), MAX_RUNTIME_TEXT,
		      is_utf8 ? text : &latin1);
	runtime_add_units(text, &latin1, 1);
}

/* The HEK of a package's name, or 0. */
static uint64_t stash_name(struct perl *perl, uint64_t stash)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	uint64_t body = target_u64(memory, stash);
	uint64_t aux = body + layout->hv_aux;

	if (!layout->hv_aux)
		aux = target_u64(memory, stash + layout->sv_u) +
		      (target_u64(memory, body + layout->hv_max) + 1) * sizeof(uint64_t);

	uint64_t name = target_u64(memory, aux + layout->aux_name);
	return target_u32(memory, aux + layout->aux_name_count) ? target_u64(memory, name) : name;
}

/* A sub has a glob, or else it holds its name and package itself. */
static void add_sub_name(struct perl *perl, uint64_t body, uint32_t flags, struct buffer *text)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	uint64_t name = target_u64(memory, body + layout->cv_gv);
	uint64_t stash = target_u64(memory, body + layout->cv_stash);

	if (!name) {
		buffer_add_text(text, "__ANON__");
		return;
	}
	if (!(flags & layout->cvf_named)) {
		uint64_t glob = target_u64(memory, name);

		name = target_u64(memory, glob + layout->gv_name);
		stash = target_u64(memory, glob + layout->gv_stash);
	}
	if (!(flags & layout->cvf_lexical)) {
		uint64_t package = stash ? stash_name(perl, stash) : 0;

		if (package)
			add_hek(perl, package, text);
		buffer_add_text(text, package ? "::" : "__ANON__::");
	}
	add_hek(perl, name, text);
}

static const char *read_text(struct perl *perl, uint64_t address)
{
	SCOPED(buffer) text = { 0 };

	if (!address || !target_append_text(perl->runtime.memory, address, MAX_RUNTIME_TEXT, &text))
		return NULL;
	return frame_cache_text(&perl->runtime, &text);
}

static const struct runtime_frame *read_sub(struct perl *perl, uint64_t body, uint64_t start)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	uint32_t flags = target_u32(memory, body + layout->cv_flags);
	struct runtime_frame frame = { 0 };
	SCOPED(buffer) name = { 0 };

	/* Perl keeps no line for a sub but that of its first statement. */
	if (start &&
	    (target_u16(memory, start + layout->op_type) & OP_TYPE_MASK) == layout->op_nextstate)
		frame.start_line = target_u32(memory, start + layout->cop_line);
	add_sub_name(perl, body, flags, &name);
	if (flags & layout->cvf_anon)
		buffer_printf(&name, ":%u", frame.start_line);
	frame.function = frame_cache_text(&perl->runtime, &name);
	frame.file = read_text(perl, target_u64(memory, body + layout->cv_file));
	return memory->failed ? NULL :
				arena_copy(&perl->runtime.cache.arena, &frame, sizeof(frame));
}

const struct runtime_frame *perl_describe_sub(struct perl *perl, uint64_t sub)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	uint64_t body = target_u64(memory, sub);
	uint64_t start = target_u64(memory, body + layout->cv_start);
	union dictionary_value *known =
		DICTIONARY_AT(&perl->runtime.cache, start, target_u64(memory, body + layout->cv_gv),
			      target_u32(memory, body + layout->cv_outside_seq));

	if (!known->constant)
		known->constant = read_sub(perl, body, start);
	return known->constant;
}

void perl_locate(struct perl *perl, uint64_t statement, struct runtime_frame *frame)
{
	const struct perl_layout *layout = perl->layout;
	struct target_memory *memory = perl->runtime.memory;
	uint64_t file = target_u64(memory, statement + layout->cop_file);
	/* The sequence number tells apart statements that have had the same address. */
	union dictionary_value *known = DICTIONARY_AT(
		&perl->runtime.cache, file, target_u32(memory, statement + layout->cop_seq));

	if (!known->constant)
		known->constant = read_text(perl, file);
	frame->file = known->constant;
	frame->line = target_u32(memory, statement + layout->cop_line);
}
