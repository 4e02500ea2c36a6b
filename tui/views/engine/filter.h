/* What the user types after '/': words that must all occur, in any letter case, and !words that must not. */
#pragma once

#include <glib.h>

typedef struct Filter Filter;

/* NULL if there is no word in `typed`, which may be NULL. Words after the sixteenth are ignored. */
Filter *filter_new(const char *typed);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

/* A bit for each word that occurs in `text`. Bits from several texts of one row may be joined. */
guint filter_find(const Filter *filter, const char *text);

/* Makes words such as "0-7,12" stand for numbers and no longer for text. */
void filter_use_numbers(Filter *filter);

/* A bit for each such word that holds `rank`, or is exactly `pid`. */
guint filter_find_numbers(const Filter *filter, guint rank, guint pid);

gboolean filter_has_text(const Filter *filter);
gboolean filter_accepts(const Filter *filter, guint found);

/* For a row of one text; a NULL filter accepts all. */
gboolean filter_accepts_text(const Filter *filter, const char *text);
