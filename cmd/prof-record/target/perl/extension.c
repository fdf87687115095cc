/* The native half of the package Profpipe. See profpipe-perl(3). */
#include "prof-record/target/perl/frames.h"

#include <XSUB.h>
#include <pthread.h>

#include "prof-record/target/sampler/sampler.h"
#include "prof-record/target/sampler/scope.h"

__attribute__((visibility("default"))) XS_EXTERNAL(boot_Profpipe);

static despatch_signals_proc_t next_signal_hook;

/* A thread is known by its interpreter's flag for signals, which Perl looks at at safe points. */
static struct thread_handle handle_of(pTHX)
{
#ifdef MULTIPLICITY
	return (struct thread_handle){ (void *)&PL_sig_pending, (uintptr_t)aTHX };
#else
	return (struct thread_handle){ (void *)&PL_sig_pending, 0 };
#endif
}

static void request(struct thread_handle handle)
{
	int none = 0;

	__atomic_compare_exchange_n((int *)handle.context, &none, 1, false, __ATOMIC_RELEASE,
				    __ATOMIC_RELAXED);
}

static void walk(struct thread_handle handle, struct script_stack *stack)
{
	dTHXa(handle.object);

	(void)handle;
	frames_walk(aTHX_ stack);
}

/* Registers this thread's first interpreter for sampling. Returns whether this is that one. */
static bool meet_thread(pTHX)
{
	const struct sampled_thread *thread = sampler_current();

	if (!thread && PL_phase != PERL_PHASE_DESTRUCT)
		thread = sampler_enter(handle_of(aTHX));
	return thread && thread->handle.context == handle_of(aTHX).context;
}

__attribute__((noinline, cold)) static void at_safe_point(pTHX)
{
	int saved_errno = errno;

	if (meet_thread(aTHX))
		sampler_sample_current();
	errno = saved_errno;
}

static void on_signal_flag(pTHX)
{
	at_safe_point(aTHX);
	/* Perl's own hook needs a table that is made with the first handler. */
	if (PL_psig_pend)
		next_signal_hook(aTHX);
	else
		PL_sig_pending = 0;
#ifdef USE_ITHREADS
	/* A clone that is still being made keeps the flag, to be met on its own thread. */
	if (PL_ptr_table)
		request(handle_of(aTHX));
#endif
}

/*
 * Perl looks at its flag only once it has moved on to the next statement, which may be another
 * sub's. A sleep or a slow match would be blamed on that, so these operations check it before they
 * move.
 */
#define CHECK_BEFORE(name) \
	static Perl_ppaddr_t original_##name; \
	__attribute__((noinline, cold)) static OP *sample_then_##name(pTHX) \
	{ \
		at_safe_point(aTHX); \
		return original_##name(aTHX); \
	} \
	static OP *check_before_##name(pTHX) \
	{ \
		return UNLIKELY(PL_sig_pending) ? sample_then_##name(aTHX) : \
						  original_##name(aTHX); \
	}

CHECK_BEFORE(nextstate)
CHECK_BEFORE(leavesub)
CHECK_BEFORE(leavesublv)
CHECK_BEFORE(leaveeval)
CHECK_BEFORE(return_op)
CHECK_BEFORE(die_op)
CHECK_BEFORE(exit_op)

/* Perl's fork clears the flag in the child, so this one cannot wait for a safe point to resume. */
static void after_fork_in_child(void)
{
	dTHX;

#ifdef MULTIPLICITY
	if (!aTHX)
		return;
#endif
	if (PL_op && PL_op->op_type == OP_FORK)
		sampler_current();
}

static Perl_ppaddr_t replace_operation(int type, Perl_ppaddr_t replacement)
{
	Perl_ppaddr_t original = PL_ppaddr[type];

	PL_ppaddr[type] = replacement;
	return original;
}

static void set_up_process(void)
{
	static const struct interpreter_hooks hooks = { SAMPLED_PERL, request, walk, NULL };
	dTHX;

	sampler_init(&hooks);
	if (pthread_atfork(NULL, NULL, after_fork_in_child))
		sampler_stop(true);
	next_signal_hook = PL_signalhook;
	original_nextstate = replace_operation(OP_NEXTSTATE, check_before_nextstate);
	original_leavesub = replace_operation(OP_LEAVESUB, check_before_leavesub);
	original_leavesublv = replace_operation(OP_LEAVESUBLV, check_before_leavesublv);
	original_leaveeval = replace_operation(OP_LEAVEEVAL, check_before_leaveeval);
	original_die_op = replace_operation(OP_DIE, check_before_die_op);
	original_exit_op = replace_operation(OP_EXIT, check_before_exit_op);
	original_return_op = replace_operation(OP_RETURN, check_before_return_op);
}

static void at_end(pTHX_ void *unused)
{
	(void)unused;
	sampler_leave(handle_of(aTHX).context);
}

/* The bytes that print would write, or NULL for undef. */
static const char *text_of(pTHX_ SV *scalar)
{
	SvGETMAGIC(scalar);
	return SvOK(scalar) ? SvPV_nomg_nolen(scalar) : NULL;
}

XS_INTERNAL(xs_label)
{
	dXSARGS;

	if (items != 2)
		croak_xs_usage(cv, "key, value");
	at_safe_point(aTHX);
	sampler_label(text_of(aTHX_ ST(0)), text_of(aTHX_ ST(1)));
	XSRETURN_EMPTY;
}

XS_INTERNAL(xs_begin_region)
{
	dXSARGS;

	if (items != 1)
		croak_xs_usage(cv, "name");
	at_safe_point(aTHX);
	sampler_region_begin(text_of(aTHX_ ST(0)));
	XSRETURN_EMPTY;
}

XS_INTERNAL(xs_end_region)
{
	dXSARGS;

	(void)cv, (void)items;
	sampler_region_end();
	XSRETURN_EMPTY;
}

XS_INTERNAL(xs_begin_scope)
{
	dXSARGS;

	if (items != 3)
		croak_xs_usage(cv, "folder, rate, mode");

	struct scope_request scope = { "perl", SvPV_nolen(ST(0)), SvPV_nolen(ST(1)),
				       SvPV_nolen(ST(2)) };
	at_safe_point(aTHX);
	ST(0) = boolSV(scope_begin(&scope));
	XSRETURN(1);
}

XS_INTERNAL(xs_end_scope)
{
	dXSARGS;

	(void)cv, (void)items;
	at_safe_point(aTHX);
	scope_end();
	XSRETURN_EMPTY;
}

/* Perl calls this in the interpreter of a new thread, before that thread starts. */
XS_INTERNAL(xs_clone)
{
	dXSARGS;

	(void)cv, (void)items;
	request(handle_of(aTHX));
	XSRETURN_EMPTY;
}

XS_EXTERNAL(boot_Profpipe)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	dXSBOOTARGSAPIVERCHK;

	(void)cv, (void)items;
	pthread_once(&once, set_up_process);
	PL_signalhook = on_signal_flag;
	call_atexit(at_end, NULL);
	meet_thread(aTHX);
	newXS("Profpipe::label", xs_label, __FILE__);
	newXS("Profpipe::_begin_region", xs_begin_region, __FILE__);
	newXS("Profpipe::_end_region", xs_end_region, __FILE__);
	newXS("Profpipe::_begin_scope", xs_begin_scope, __FILE__);
	newXS("Profpipe::_end_scope", xs_end_scope, __FILE__);
	newXS("Profpipe::CLONE", xs_clone, __FILE__);
	Perl_xs_boot_epilog(aTHX_ ax);
}
