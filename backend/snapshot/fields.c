#include "backend/snapshot/fields.h"

#include "backend/model/model.h"

#define FIELD(Type, member, ...)                                                                             \
    {                                                                                                        \
#member, .offset = G_STRUCT_OFFSET(Type, member), .type = __VA_ARGS__                                \
    }

/* Microseconds since the epoch fit, and so does any time that GDateTime can show. */
static const double LATEST_TIME = 1e17;

const Field model_fields[] = {
    FIELD(Model, user, FIELD_REQUIRED_TEXT),
    FIELD(Model, host, FIELD_REQUIRED_TEXT),
    FIELD(Model, saved_at, FIELD_TIME),
    FIELD(Model, frozen_clock, FIELD_SECONDS),
    {0},
};

const Field universe_fields[] = {
    FIELD(Universe, name, FIELD_REQUIRED_TEXT),
    FIELD(Universe, rmgr, FIELD_REQUIRED_TEXT),
    FIELD(Universe, host, FIELD_TEXT),
    FIELD(Universe, user, FIELD_TEXT),
    FIELD(Universe, state, FIELD_COUNT, .most = UNIVERSE_ENDED),
    FIELD(Universe, note, FIELD_TEXT),
    FIELD(Universe, heard_at, FIELD_SECONDS),
    {0},
};

const Field host_fields[] = {
    FIELD(Host, contact, FIELD_COUNT, .most = CONTACT_LOST),
    FIELD(Host, reason, FIELD_TEXT),
    FIELD(Host, heard_at, FIELD_SECONDS),
    {0},
};

const Field node_fields[] = {
    FIELD(NodeInfo, state, FIELD_COUNT, .most = NODE_STATE_COUNT - 1),
    FIELD(NodeInfo, native_state, FIELD_TEXT),
    FIELD(NodeInfo, reason, FIELD_TEXT),
    FIELD(NodeInfo, properties, FIELD_TEXT),
    FIELD(NodeInfo, slots, FIELD_COUNT, .most = G_MAXUINT),
    FIELD(NodeInfo, slots_in_use, FIELD_COUNT, .most = G_MAXUINT),
    {0},
};

const Field job_fields[] = {
    FIELD(JobInfo, id, FIELD_REQUIRED_TEXT),
    FIELD(JobInfo, name, FIELD_TEXT),
    FIELD(JobInfo, user, FIELD_TEXT),
    FIELD(JobInfo, queue, FIELD_TEXT),
    FIELD(JobInfo, state, FIELD_COUNT, .most = JOB_STATE_COUNT - 1),
    FIELD(JobInfo, native_state, FIELD_TEXT),
    FIELD(JobInfo, reason, FIELD_TEXT),
    FIELD(JobInfo, nodes, FIELD_TEXT),
    FIELD(JobInfo, size, FIELD_COUNT, .most = G_MAXUINT),
    FIELD(JobInfo, started_at, FIELD_TIME),
    FIELD(JobInfo, ended_at, FIELD_TIME),
    FIELD(JobInfo, output_path, FIELD_TEXT),
    FIELD(JobInfo, expected_start, FIELD_TIME, .optional = TRUE),
    FIELD(JobInfo, end.kind, FIELD_COUNT, .most = END_KIND_COUNT - 1, .optional = TRUE),
    FIELD(JobInfo, end.exit_code, FIELD_COUNT, .most = G_MAXUINT, .optional = TRUE),
    FIELD(JobInfo, end.signal, FIELD_COUNT, .most = G_MAXUINT8, .optional = TRUE),
    {0},
};

const Field step_fields[] = {
    FIELD(Step, id, FIELD_REQUIRED_TEXT),
    FIELD(Step, launcher, FIELD_TEXT),
    FIELD(Step, name, FIELD_TEXT),
    FIELD(Step, size, FIELD_COUNT, .most = RANK_LIMIT),
    FIELD(Step, launcher_gone, FIELD_COUNT, .most = TRUE),
    {0},
};

const Field verdict_fields[] = {
    FIELD(Verdict, kind, FIELD_COUNT, .most = VERDICT_KIND_COUNT - 1),
    FIELD(Verdict, settled, FIELD_COUNT, .most = TRUE),
    FIELD(Verdict, cause, FIELD_REQUIRED_TEXT),
    FIELD(Verdict, basis, FIELD_TEXT),
    FIELD(Verdict, summary, FIELD_REQUIRED_TEXT),
    FIELD(Verdict, window, FIELD_SECONDS),
    FIELD(Verdict, held_for, FIELD_SECONDS),
    {0},
};

const Field event_fields[] = {
    FIELD(Event, time, FIELD_TIME),   FIELD(Event, kind, FIELD_COUNT, .most = EVENT_KIND_COUNT - 1),
    FIELD(Event, job, FIELD_TEXT),    FIELD(Event, step, FIELD_TEXT),
    FIELD(Event, ranks, FIELD_TEXT),  FIELD(Event, node, FIELD_TEXT),
    FIELD(Event, from, FIELD_TEXT),   FIELD(Event, to, FIELD_TEXT),
    FIELD(Event, detail, FIELD_TEXT), {0},
};

const Field problem_fields[] = {
    FIELD(Problem, source, FIELD_REQUIRED_TEXT),
    FIELD(Problem, message, FIELD_REQUIRED_TEXT),
    {0},
};

void fields_write(JsonWriter *json, const Field *fields, gconstpointer record)
{
    for (const Field *field = fields; field->key; field++) {
        gconstpointer member = (const char *)record + field->offset;
        if (field->type == FIELD_COUNT)
            json_integer(json, field->key, *(const guint *)member);
        else if (field->type == FIELD_TIME)
            json_integer(json, field->key, MAX(*(const gint64 *)member, 0));
        else if (field->type == FIELD_SECONDS)
            json_number(json, field->key, MAX(*(const double *)member, 0));
        else
            json_string(json, field->key, *(char *const *)member);
    }
}

void fields_clear(const Field *fields, gpointer record)
{
    for (const Field *field = fields; field->key; field++)
        if (field->type == FIELD_TEXT || field->type == FIELD_REQUIRED_TEXT)
            g_clear_pointer((char **)G_STRUCT_MEMBER_P(record, field->offset), g_free);
}

void fields_read(Decoder *decoder, const cJSON *object, const Field *fields, gpointer record)
{
    fields_clear(fields, record);
    for (const Field *field = fields; field->key; field++) {
        gpointer member = G_STRUCT_MEMBER_P(record, field->offset);
        const cJSON *item = json_member(object, field->key);
        if (!item && field->optional)
            continue;
        if (field->type == FIELD_COUNT)
            *(guint *)member = decode_count(decoder, item, field->most);
        else if (field->type == FIELD_TIME)
            *(gint64 *)member = (gint64)decode_number(decoder, item, LATEST_TIME);
        else if (field->type == FIELD_SECONDS)
            *(double *)member = decode_number(decoder, item, G_MAXINT32);
        else if (field->type == FIELD_TEXT)
            *(char **)member = g_strdup(decode_optional_text(decoder, item));
        else
            *(char **)member = g_strdup(decode_text(decoder, item));
    }
}
