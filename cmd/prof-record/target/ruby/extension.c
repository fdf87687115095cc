/* The native half of the module Profpipe. See profpipe-ruby(3). */
#include "prof-record/target/ruby/frames.h"

#include <errno.h>
#include <ruby/ractor.h>
#include <ruby/thread.h>

#include "prof-record/target/sampler/scope.h"

#define PROFPIPE_PROTOCOL_ONLY
#include "prof-record/target/profpipe.h"

RUBY_FUNC_EXPORTED void Init_sampler(void);

/* Room for one byte more than can be sent, so that a text that is too long is left out, not cut. */
struct label_text {
	char bytes[PROFPIPE_MAX_TEXT + 1];
};

/* Threads of other Ractors run jobs too, and are not sampled. */
static void at_safe_point(void *unused)
{
	int saved_errno = errno;

	(void)unused;
	if (sampler_current())
		sampler_sample_all();
	errno = saved_errno;
}

static bool is_collecting(void)
{
	return rb_during_gc();
}

static void on_thread_event(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE class)
{
	(void)data, (void)self, (void)method, (void)class;
	if (event == RUBY_EVENT_THREAD_BEGIN) {
		vm_enter();
		sampler_clear_labels();
	} else if (sampler_current()) {
		sampler_leave(sampler_current()->handle.context);
	}
}

/* The ticker must not call into an interpreter that is being taken apart. */
static VALUE at_end(RB_BLOCK_CALL_FUNC_ARGLIST(object, unused))
{
	(void)object, (void)unused, (void)argc, (void)argv, (void)blockarg;
	at_safe_point(NULL);
	sampler_stop(false);
	return Qnil;
}

/* The last moment at which the other threads have their stacks. */
static void before_end(VALUE unused)
{
	(void)unused;
	at_safe_point(NULL);
}

static void mark(void *unused)
{
	(void)unused;
	vm_before_marking();
	sampler_visit_objects(rb_gc_mark);
	frames_mark();
}

/* Has a value only in the Ractor that has loaded the sampler. */
static rb_ractor_local_key_t sampled_ractor;

/* Threads that are older than the sampler are met when they first call it. */
static void meet_thread(void)
{
	if (!sampler_current() && rb_ractor_local_storage_ptr(sampled_ractor))
		vm_enter();
}

static const char *text_of(VALUE object, struct label_text *text)
{
	VALUE string = SYMBOL_P(object) ? rb_sym2str(object) : rb_obj_as_string(object);
	size_t size = (size_t)RSTRING_LEN(string);

	if (size > PROFPIPE_MAX_TEXT)
		size = PROFPIPE_MAX_TEXT;
	*(char *)mempcpy(text->bytes, RSTRING_PTR(string), size) = '\0';
	RB_GC_GUARD(string);
	return text->bytes;
}

static VALUE label(VALUE self, VALUE key, VALUE value)
{
	struct label_text texts[2];

	(void)self;
	meet_thread();
	sampler_label(text_of(key, &texts[0]), NIL_P(value) ? NULL : text_of(value, &texts[1]));
	return Qnil;
}

static VALUE run_block(VALUE unused)
{
	(void)unused;
	return rb_yield_values(0);
}

static VALUE end_region(VALUE unused)
{
	sampler_region_end();
	return unused;
}

static VALUE region(VALUE self, VALUE name)
{
	struct label_text text;

	(void)self;
	meet_thread();
	sampler_region_begin(text_of(name, &text));
	return rb_ensure(run_block, Qnil, end_region, Qnil);
}

static void *begin_scope_unlocked(void *request)
{
	return scope_begin(request) ? request : NULL;
}

static void *end_scope_unlocked(void *unused)
{
	scope_end();
	return unused;
}

static VALUE begin_scope(VALUE self, VALUE folder, VALUE rate, VALUE mode)
{
	struct scope_request request = { "ruby", StringValueCStr(folder), StringValueCStr(rate),
					 StringValueCStr(mode) };

	(void)self;
	meet_thread();

	bool has_begun = rb_thread_call_without_gvl(begin_scope_unlocked, &request, NULL, NULL);
	RB_GC_GUARD(folder);
	RB_GC_GUARD(rate);
	RB_GC_GUARD(mode);
	return has_begun ? Qtrue : Qfalse;
}

static VALUE end_scope(VALUE self)
{
	(void)self;
	at_safe_point(NULL);
	rb_thread_call_without_gvl(end_scope_unlocked, NULL, NULL, NULL);
	return Qnil;
}

void Init_sampler(void)
{
	static struct interpreter_hooks hooks = { SAMPLED_RUBY, vm_request, frames_walk,
						  is_collecting };
	static const rb_data_type_t roots = { .wrap_struct_name = "profpipe",
					      .function.dmark = mark };
	VALUE module = rb_define_module("Profpipe");

	sampler_init(&hooks);
	sampled_ractor = rb_ractor_local_storage_ptr_newkey(NULL);
	rb_ractor_local_storage_ptr_set(sampled_ractor, &hooks);
	rb_gc_register_mark_object(TypedData_Wrap_Struct(0, &roots, &hooks));
	rb_set_end_proc(before_end, Qnil);
	/* A finalizer runs after all at_exit blocks, in which test frameworks do their work. */
	rb_define_finalizer(module, rb_proc_new(at_end, Qnil));

	bool is_supported = vm_init(at_safe_point);
	vm_enter();
	if (is_supported)
		rb_add_event_hook(on_thread_event, RUBY_EVENT_THREAD_BEGIN | RUBY_EVENT_THREAD_END,
				  Qnil);
	else
		sampler_stop(true);
	rb_define_private_method(rb_singleton_class(module), "begin_scope", begin_scope, 3);
	rb_define_private_method(rb_singleton_class(module), "end_scope", end_scope, 0);

	/* Labels belong to a thread, so any Ractor may set them. */
	rb_ext_ractor_safe(true);
	rb_define_singleton_method(module, "label", label, 2);
	rb_define_singleton_method(module, "region", region, 1);
}
