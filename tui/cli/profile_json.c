#include "backend/judge/profile/profile_words.h"
#include "backend/protocol/usage_json.h"
#include "tui/cli/output.h"
#include "tui/cli/profile_formats.h"

static void write_shares(JsonWriter *json, const double *shares)
{
    json_object_begin(json, "shares");
    for (TimeKind kind = 0; kind < TIME_KIND_COUNT; kind++)
        json_number(json, time_kind_name(kind), shares[kind]);
    json_object_end(json);
}

static void write_ranks(JsonWriter *json, const GArray *ranks)
{
    json_array_begin(json, "ranks");
    for (guint i = 0; i < ranks->len; i++) {
        const RankShares *rank = &g_array_index(ranks, RankShares, i);
        json_object_begin(json, NULL);
        json_integer(json, "rank", rank->counts.number);
        json_string(json, "step", rank->step->id);
        json_string(json, "node", rank->host->name);
        json_integer(json, "threads", rank->counts.threads);
        json_integer(json, "samples", rank->counts.samples);
        write_shares(json, rank->shares);
        json_object_end(json);
        output_flush_if_full(json->out);
    }
    json_array_end(json);
}

static void write_codes(JsonWriter *json, const char *key, const GArray *codes)
{
    json_array_begin(json, key);
    for (guint i = 0; i < codes->len; i++) {
        const CodeShare *code = &g_array_index(codes, CodeShare, i);
        json_object_begin(json, NULL);
        json_string(json, "function", code->frame->function);
        json_string(json, "module", code->frame->module);
        json_string(json, "file", code->place->file);
        if (code->place->line)
            json_integer(json, "line", code->place->line);
        else
            json_string(json, "line", NULL);
        json_string(json, "kind", time_kind_name(code->kind));
        json_number(json, "share", code->share);
        json_number(json, "least", code->least);
        json_number(json, "median", code->median);
        json_number(json, "most", code->most);
        json_object_end(json);
    }
    json_array_end(json);
}

static char *stragglers_of(const GPtrArray *findings)
{
    for (guint i = 0; i < findings->len; i++)
        if (g_str_equal(((const Finding *)findings->pdata[i])->kind, "imbalance"))
            return rankset_format(((const Finding *)findings->pdata[i])->ranks);
    return g_strdup("");
}

static void write_unsampled(JsonWriter *json, const ProfileReport *report)
{
    json_array_begin(json, "unsampled");
    for (guint i = 0; i < report->steps->len; i++) {
        if (rankset_count(report->missing->pdata[i]) == 0)
            continue;
        json_object_begin(json, NULL);
        json_string(json, "step", ((const Step *)report->steps->pdata[i])->id);
        json_string_take(json, "ranks", rankset_format(report->missing->pdata[i]));
        json_object_end(json);
    }
    json_array_end(json);
}

void profile_print_json(const ProfileReport *report, GString *out)
{
    const ProfileSummary *summary = report->summary;
    const Job *job = report->session->job;
    JsonWriter json = {.out = out};
    output_json_begin(&json);
    json_string(&json, "job", job->info.id);
    json_number(&json, "seconds", summary->seconds);
    json_integer(&json, "samples", (gint64)summary->samples);
    write_shares(&json, summary->shares);
    json_number(&json, "without_cpu", summary->lacking);
    json_number(&json, "unseen", summary->unseen);
    write_ranks(&json, summary->ranks);
    json_string_take(&json, "stragglers", stragglers_of(job->findings));
    write_codes(&json, "functions", summary->functions);
    write_codes(&json, "lines", summary->lines);
    encode_findings(&json, job->findings);
    g_autoptr(GPtrArray) caveats = profile_caveats(summary);
    g_ptr_array_add(caveats, NULL);
    json_strings(&json, "notes", (const char *const *)caveats->pdata);
    write_unsampled(&json, report);
    output_json_end(&json, report->session->model);
}
