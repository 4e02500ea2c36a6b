/* The plain members of each record, described once for the writer and the reader. */
#pragma once

#include "backend/protocol/decoder.h"
#include "backend/protocol/json_writer.h"

typedef enum {
    FIELD_TEXT,          /* char *, may be NULL */
    FIELD_REQUIRED_TEXT, /* char * */
    FIELD_COUNT,         /* guint, gboolean or an enum, up to `most` */
    FIELD_TIME,          /* gint64 */
    FIELD_SECONDS,       /* double */
} FieldType;

typedef struct {
    const char *key;
    FieldType type;
    gsize offset;
    guint most;
    gboolean optional; /* a number that older files lack, and that then stays 0 */
} Field;

/* Each ends with a NULL key. */
extern const Field model_fields[];
extern const Field universe_fields[];
extern const Field host_fields[];
extern const Field node_fields[];
extern const Field job_fields[];
extern const Field step_fields[];
extern const Field verdict_fields[];
extern const Field event_fields[];
extern const Field problem_fields[];

void fields_write(JsonWriter *json, const Field *fields, gconstpointer record);

/* Replaces the record's members, freeing the text that they held. */
void fields_read(Decoder *decoder, const cJSON *object, const Field *fields, gpointer record);

/* Frees the record's text. */
void fields_clear(const Field *fields, gpointer record);
