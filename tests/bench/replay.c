/* Replays recordings, and prints a line of JSON for each: the first verdict, as `why` would have given it,
 * the last one, and the first that was "hung", if any.
 *
 * Usage: replay [--without FACT,...] FILE... */
#include "backend/protocol/json_writer.h"
#include "backend/snapshot/recording.h"

#include <stdio.h>

static const JudgeLimits limits = {.window = 3, .hung_for = 30};

typedef struct {
    GStrv without;
    Verdict *first;
    Verdict *hung;
    double began_at;
    double first_after;
} Replaying;

static void forget_facts(gpointer observation, gpointer data)
{
    for (char **name = ((const Replaying *)data)->without; name && *name; name++)
        observation_forget(observation, fact_named(*name));
    g_ptr_array_foreach(((Observation *)observation)->threads, forget_facts, data);
    g_ptr_array_foreach(((Observation *)observation)->children, forget_facts, data);
}

static void edit(Observation *observation, gpointer data)
{
    forget_facts(observation, data);
}

static void looked(const Step *step, double now, gpointer data)
{
    Replaying *replaying = data;
    replaying->began_at = replaying->began_at > 0 ? replaying->began_at : now;
    g_autoptr(Verdict) verdict = judge_step(step, now, &limits);
    if (!replaying->hung && verdict->kind == VERDICT_HUNG)
        replaying->hung = judge_step(step, now, &limits);
    if (!replaying->first && verdict->settled && !(verdict->kind == VERDICT_HUNG && verdict->lacks_mpi)) {
        replaying->first = g_steal_pointer(&verdict);
        replaying->first_after = now - replaying->began_at;
    }
}

static void write_verdict(JsonWriter *json, const char *key, const Verdict *verdict)
{
    if (!verdict)
        return;
    json_object_begin(json, key);
    json_string(json, "verdict", verdict_kind_name(verdict->kind));
    json_string(json, "cause", verdict->cause);
    json_string(json, "basis", verdict->basis);
    json_string_take(json, "suspects", rankset_format(verdict->suspects));
    json_string(json, "summary", verdict->summary);
    json_array_begin(json, "evidence");
    for (guint i = 0; i < verdict->evidence->len; i++)
        json_string(json, NULL, verdict->evidence->pdata[i]);
    json_array_end(json);
    json_object_end(json);
}

static gboolean replay_file(const char *path, GStrv without)
{
    Replaying replaying = {without};
    g_autoptr(GError) error = NULL;
    g_autoptr(Model) model = recording_load(path, &(Replay){limits, edit, looked, &replaying}, &error);
    g_autoptr(Verdict) first = replaying.first;
    g_autoptr(Verdict) hung = replaying.hung;
    if (!model) {
        g_printerr("%s\n", error->message);
        return FALSE;
    }
    const Verdict *last =
        job_worst_step(((const Universe *)model->universes->pdata[0])->jobs->pdata[0])->verdict;
    g_autoptr(GString) out = g_string_new(NULL);
    JsonWriter json = {.out = out};
    json_object_begin(&json, NULL);
    json_number(&json, "seconds", replaying.first_after);
    write_verdict(&json, "first", first ? first : last);
    write_verdict(&json, "last", last);
    write_verdict(&json, "hung", hung);
    json_object_end(&json);
    json_end_line(&json);
    return fputs(out->str, stdout) >= 0;
}

int main(int argc, char **argv)
{
    const gboolean edits = argc > 2 && g_str_equal(argv[1], "--without");
    g_auto(GStrv) without = edits ? g_strsplit(argv[2], ",", -1) : NULL;
    for (char **name = without; name && *name; name++)
        if (fact_named(*name) == FACT_COUNT)
            g_error("no fact '%s'", *name);
    for (int i = edits ? 3 : 1; i < argc; i++)
        if (!replay_file(argv[i], without))
            return 1;
    return 0;
}
