/*
 * A module that is loaded with RTLD_DEEPBIND finds free() in the C library before it looks in this
 * one, and what it freed would show as a leak. So the C library's own symbol is made to name the
 * hook, which serves every later lookup, lazy or not.
 */
#pragma once

/* Does that for the function at `hidden`, which the hook of that name hides. Only for glibc. */
void export_redirect(const char *name, const void *hidden);
