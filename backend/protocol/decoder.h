/* Reads what encoder.h writes. The input is untrusted: every reader checks types and ranges. */
#pragma once

#include "backend/model/job.h"
#include "backend/model/observation.h"
#include "rmgr/schedulers/json_fields.h"

/* A wrong value marks the decoder as faulty and reads as a harmless one, so callers check once, at the end.
 */
typedef struct {
    GPtrArray *stacks; /* by number */
    guint stack_limit;
    guint member_ranges; /* in the communicators that it has unfolded, which a few bytes can make many */
    gboolean faulty;
} Decoder;

Decoder *decoder_new(guint stack_limit);
void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* One JSON object that fills `text`, which ends in a NUL after `length`; else NULL. */
cJSON *decode_document(const char *text, gsize length);

/* NULL if absent. */
const cJSON *json_member(const cJSON *object, const char *key);

/* The item at `*cursor`, or NULL past the end of its row; moves the cursor on. */
const cJSON *json_next(const cJSON **cursor);

/* The first item of an array; NULL for an empty or absent one. */
const cJSON *decode_row(Decoder *decoder, const cJSON *array);

/* From 0 to `most`. */
double decode_number(Decoder *decoder, const cJSON *item, double most);
guint decode_count(Decoder *decoder, const cJSON *item, guint most);

/* Borrowed from `item`. The optional form gives NULL for null and for an absent item. */
const char *decode_text(Decoder *decoder, const cJSON *item);
const char *decode_optional_text(Decoder *decoder, const cJSON *item);
GStrv decode_texts(Decoder *decoder, const cJSON *array);

/* An array of Frame, whose strings are borrowed from `array`. */
GArray *decode_frames(Decoder *decoder, const cJSON *array);

/* Defines the stacks of the member "stacks", if there is one. */
void decode_stacks(Decoder *decoder, const cJSON *object);

/* Fills an empty look from the fields at `*cursor`. */
void decode_look(Decoder *decoder, const cJSON **cursor, Look *look);

GArray *decode_threads(Decoder *decoder, const cJSON *array);
RankDetail *decode_detail(Decoder *decoder, const cJSON *object);

/* Facts of unknown names are left out. Never NULL; the caller frees. */
Observation *decode_observation(Decoder *decoder, const cJSON *object);
