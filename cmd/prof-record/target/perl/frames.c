#include "prof-record/target/perl/frames.h"

struct context_walk {
	struct script_stack *stack;
	const COP *statement; /* where the next frame is */
	SV *name;
};

static bool add_frame(struct context_walk *walk, const char *function, line_t start_line)
{
	const COP *statement = walk->statement;
	const char *file = statement ? CopFILE(statement) : NULL;

	return script_stack_add(
		walk->stack, function, file ? file : "",
		(struct script_frame_lines){ statement ? CopLINE(statement) : 0, start_line });
}

/* That of its first statement, for Perl keeps no other. */
static line_t start_line_of(CV *sub)
{
	const OP *first = CvISXSUB(sub) ? NULL : CvSTART(sub);

	return first && first->op_type == OP_NEXTSTATE ? CopLINE((const COP *)first) : 0;
}

static bool add_sub(pTHX_ struct context_walk *walk, CV *sub)
{
	line_t start_line = start_line_of(sub);

	if (!CvHASGV(sub))
		return add_frame(walk, "", start_line);
	cv_name(sub, walk->name, 0);
	if (CvANON(sub))
		sv_catpvf(walk->name, ":%lu", (unsigned long)start_line);
	return add_frame(walk, SvPVutf8_nolen(walk->name), start_line);
}

/* A sub that has only just been entered has spent no time, and has no statement yet. */
static bool is_entering_sub(pTHX)
{
	const PERL_CONTEXT *context = cxstack_ix < 0 ? NULL : CX_CUR();

	return context && CxTYPE(context) == CXt_SUB && PL_op == CvSTART(context->blk_sub.cv) &&
	       PL_curcop == context->blk_oldcop;
}

/* Blocks and loops have contexts too, and make no frame. Returns false if the walk must end. */
static bool add_context(pTHX_ const PERL_CONTEXT *context, struct context_walk *walk)
{
	bool is_sub = CxTYPE(context) == CXt_SUB && !(context->cx_type & CXp_SUB_RE_FAKE);
	int opener = CxTYPE(context) == CXt_EVAL ? CxOLD_OP_TYPE(context) : OP_NULL;
	bool is_file = opener == OP_REQUIRE || opener == OP_DOFILE;

	if (!is_sub && !is_file && opener != OP_ENTEREVAL)
		return true;

	bool has_room = is_sub ? add_sub(aTHX_ walk, context->blk_sub.cv) :
				 add_frame(walk, is_file ? "(file)" : "(eval)", 0);
	walk->statement = context->blk_oldcop;
	return has_room;
}

void frames_walk(pTHX_ struct script_stack *stack)
{
	struct context_walk walk = { stack, PL_curcop, newSVpvs("") };
	const PERL_CONTEXT *skipped = is_entering_sub(aTHX) ? CX_CUR() : NULL;
	bool has_room = true;

	/* Sort blocks, tied variables, destructors and signal handlers each begin a new stack. */
	for (const PERL_SI *part = PL_curstackinfo; part && has_room; part = part->si_prev)
		for (I32 i = part->si_cxix; i >= 0 && has_room; i--)
			if (part->si_cxstack + i != skipped)
				has_room = add_context(aTHX_ part->si_cxstack + i, &walk);
	add_frame(&walk, "(main)", 0);
	SvREFCNT_dec(walk.name);
}
