/* Writes stacks, looks and threads as JSON rows, for reports and snapshots alike. A stack is defined once
 * and then named by its number. decoder.h reads them back. */
#pragma once

#include "backend/model/job.h"
#include "backend/model/observation.h"
#include "backend/protocol/json_writer.h"

typedef struct Encoder Encoder;

Encoder *encoder_new(void);
void encoder_free(Encoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Encoder, encoder_free)

/* Forgets all stacks if there are more than `most`, so that their numbers are used again. Says if it did. */
gboolean encoder_trim(Encoder *encoder, guint most);

/* Writes the member "stacks": those named since the last call. A reader needs it before the rows. */
void encode_new_stacks(Encoder *encoder, JsonWriter *json);

void encode_frame(JsonWriter *json, const Frame *frame);

/* Appends a look's fields to the array that is open. */
void encode_look(Encoder *encoder, JsonWriter *json, const Look *look);

void encode_threads(Encoder *encoder, JsonWriter *json, const char *key, const GArray *threads);

/* Adds a detail's members to the object that is open. */
void encode_detail(JsonWriter *json, const RankDetail *detail);

/* An object of the facts that are known, by name, with "stack", "threads" and "children". */
void encode_observation(Encoder *encoder, JsonWriter *json, const char *key, const Observation *observation);
