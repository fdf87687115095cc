/* Ruby 3.1 to 4.0. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/ruby/layout.h"
#include "runtimes/thread_states.h"

enum { RUBY_WORD = 8 };

/* The low bits of an object's flags. */
enum ruby_type {
	RUBY_CLASS = 0x02,
	RUBY_MODULE = 0x03,
	RUBY_STRING = 0x05,
	RUBY_ARRAY = 0x07,
	RUBY_IMEMO = 0x1a,
	RUBY_TYPE_MASK = 0x1f,
};

/* A variable of one word. If Ruby does not export it, a section is searched for it. */
struct ruby_variable {
	uint64_t address; /* 0 until it is found */
	struct address_range section;
	unsigned searches;
};

struct ruby {
	struct runtime runtime;
	const struct ruby_layout *layout;
	uint64_t string_class;		/* the address of rb_cString */
	struct ruby_variable vm;	/* ruby_current_vm_ptr */
	struct ruby_variable id_chunks; /* the array of the names of IDs */
	uint64_t ractor_threads;  /* from a Ractor's node to its list of threads; 0 until found */
	uint64_t exec_resumption; /* where vm_exec() catches exceptions; 0 until found */
};

static inline struct ruby *ruby_of(struct runtime *runtime)
{
	return CONTAINER_OF(runtime, struct ruby, runtime);
}

static inline uint64_t ruby_word(struct ruby *ruby, uint64_t object, uint64_t offset)
{
	return target_u64(ruby->runtime.memory, object + offset);
}

/* Its value, or 0. A search takes the first word whose value `fits`. */
uint64_t ruby_read_variable(struct ruby *ruby, struct ruby_variable *variable,
			    bool (*fits)(struct ruby *ruby, uint64_t value));

/* Any value may be asked about, and that is no failure to read. One that is no object has 0. */
uint64_t ruby_flags(struct ruby *ruby, uint64_t value);
bool ruby_has_type(struct ruby *ruby, uint64_t value, enum ruby_type type);

/* Appends a String, cut if it is long. Returns false if `string` is none. */
bool ruby_add_string(struct ruby *ruby, uint64_t string, struct buffer *text);

/* Appends the name of an ID. Returns false if it is not found. */
bool ruby_add_id_name(struct ruby *ruby, uint64_t id, struct buffer *text);

/* Describes the control frame at `frame`, which runs Ruby code. Returns false on failure. */
bool ruby_read_frame(struct ruby *ruby, uint64_t frame, struct runtime_frame *result);

/* The same for a method that is written in C, which has no file and no line. */
bool ruby_read_c_frame(struct ruby *ruby, uint64_t frame, struct runtime_frame *result);

/* The line of the instruction `position` words into the iseq whose body is at `body`, or 0. */
uint32_t ruby_line_at(struct ruby *ruby, uint64_t body, uint64_t position);

/* The address of the rb_thread_t that thread `tid` runs, or 0. */
uint64_t ruby_find_thread(struct ruby *ruby, int32_t tid);

/* See `struct runtime_kind`. */
void ruby_name_threads(struct runtime *runtime, const struct table *names);
