/* What the views of a job say about it as a whole. */
#pragma once

#include "tui/views/engine/view.h"

/* Adds " HUNG for 42s " and the verdict's sentence, as one line. */
void banner_add_verdict(Page *page, const View *view, const Step *step);

/* Adds " imbalance " and its sentence, as one line. */
void banner_add_finding(Page *page, const Finding *finding);

/* These take their room off the top of `area`. */
void banner_paint_verdict(const View *view, const Step *step, Area *area);
void banner_paint_strip(View *view, const Step *step, gboolean named, Area *area);
void banner_paint_absent(View *view, const Step *step, Area *area);

/* Says why the view's job has no ranks to show. */
void banner_paint_no_ranks(View *view, Area area);

/* Says that there are no jobs, or why none are known. */
void banner_paint_no_jobs(View *view, Area area);
