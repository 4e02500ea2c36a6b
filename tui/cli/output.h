/* Results go to stdout, as text or JSON; problems go to stderr. */
#pragma once

#include "backend/model/model.h"
#include "backend/protocol/json_writer.h"

/* From now on no write waits. If stdout fails, ranktop exits unless that is `dispensable`. */
void output_never_block(gboolean dispensable);

/* After that: waits so long at most for what is still unwritten. */
void output_drain(double seconds);

/* Writes `buffer` to stdout and empties it. */
void output_flush(GString *buffer);

/* The same once it has grown large, so that long output is never held whole. */
void output_flush_if_full(GString *buffer);

/* "ranktop: MESSAGE" on stderr, made printable. */
void output_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Opens a JSON document and writes its version. */
void output_json_begin(JsonWriter *json);

/* Writes "errors" from the model's problems and lost hosts, closes the document and flushes it.
 * `model` may be NULL. */
void output_json_end(JsonWriter *json, const Model *model);

/* A document that holds only this error, unless something has been printed already. */
void output_json_failure(const char *message);

/* Writes "missing" for some steps (Step *); `only` may be NULL. Returns how many ranks that is. */
guint output_json_missing(JsonWriter *json, const GPtrArray *steps, const RankSet *only);

/* Notes the model's problems and lost hosts on stderr. */
void output_problems(const Model *model);

/* Whether a resource manager or a node failed to answer. */
gboolean output_is_partial(const Model *model);

/* Appends raw text to a quoted Graphviz label, cut after `most` characters. */
void output_dot_text(GString *out, const char *raw, glong most);

/* The index in `names`, which ends with NULL, of the format that --format or --json chooses; the first by
 * default. `typed` may be NULL. -1 with an error if there is none. */
int output_choose_format(const char *const *names, const char *typed, gboolean json, GError **error);
