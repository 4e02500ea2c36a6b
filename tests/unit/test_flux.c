/* Flux's nested instances and older versions. Its plain listing is in test_managers.c. */
#include "rmgr/schedulers/flux.h"
#include "tests/unit/replay.h"
#include "tests/unit/samples.h"

static Replay *script_new(void)
{
    Replay *replay = replay_new();
    g_autoptr(GString) variables = sample_read("flux/run/env-batch-script.txt");
    replay_variables(replay, variables->str);
    replay_sample(replay, "flux jobs", 0, "flux/run/jobs-inside-batch.json");
    replay_sample(replay, "flux resource list", 0, "flux/run/resource-inside-batch.txt");
    replay_answer(replay, "flux getattr jobid-path", 0, "/ƒEDsbz8dM\n", "");
    return replay;
}

static void test_inside_a_script(void)
{
    g_autoptr(Replay) replay = script_new();
    assert_job_of(replay, "flux", "fEDsbz8dM");
    g_autoptr(Listing) listing = replay_list(replay, "flux", (Query){0});
    assert_job(listing, "fEDsbz8dM", "running|n[01-02]|2|");
    g_assert_cmpstr(listed_job(listing, "fEDsbz8dM/fRA1JJs")->leader, ==, "fEDsbz8dM");
    assert_acts(replay, "flux", "fEDsbz8dM", ACTION_CANCEL, "flux --parent cancel fEDsbz8dM");
    assert_acts(replay, "flux", "fRA1JJs", ACTION_CANCEL, "flux cancel fRA1JJs");
    g_autoptr(GArray) nodes = scheduler_find("flux")->allocation(&replay->io, NULL);
    assert_nodes(nodes, "n01 up 0/2;n02 up 0/2;");

    replay_answer(replay, "flux getattr jobid-path", 1, "", "flux: jobid-path: No such file or directory\n");
    replay_answer(replay, "flux getattr jobid", 0, "ƒEDsbz8dM\n", "");
    g_autoptr(Listing) older = replay_list(replay, "flux", (Query){0});
    g_assert_cmpstr(listed_job(older, "fEDsbz8dM/fRA1JJs")->id, ==, "fRA1JJs");

    replay_answer(replay, "flux getattr jobid-path", 0, "/ƒEDsbz8dM/ƒ2\n", "");
    g_autoptr(Listing) through_proxy = replay_list(replay, "flux", (Query){0});
    g_assert_cmpuint(through_proxy->jobs->len, ==, 1);
}

static void test_records_without_jobid(void)
{
    g_autoptr(Replay) replay = replay_new();
    g_autoptr(GString) sample = sample_read("flux/run/jobs-batch.json");
    g_string_replace(sample, "\"jobid\"", "\"other\"", 0);
    replay_answer(replay, "flux jobs", 0, sample->str, "");
    g_autoptr(Listing) listing = replay_list(replay, "flux", (Query){0});
    assert_job(listing, "fEDsbz8dM", "running|n[01-02]|2|");
    assert_job(listing, "fEDsbz8dM/fNVpb11", "running|n[01-02]|4|");

    replay_answer(replay, "flux jobs", 0,
                  "{\"jobs\": [{\"name\": \"\\\"id\\\": 5}\", \"id\": 18446744073709551615}]}", "");
    g_autoptr(Listing) largest = replay_list(replay, "flux", (Query){0});
    g_assert_cmpstr(listed_job(largest, "fjpXCZedGfVQ")->name, ==, "\"id\": 5}");
    replay_answer(replay, "flux jobs", 0, "{\"jobs\": [{\"name\": \"x\"}]}", "");
    assert_list_fails(replay, "flux", "a job with no id");
}

static void test_ids_go_both_ways(void)
{
    for (guint i = 0; i < 1000; i++) {
        const guint64 bits = (guint64)(guint32)g_test_rand_int() << 32 | (guint32)g_test_rand_int();
        g_autofree char *decimal = g_strdup_printf("%" G_GUINT64_FORMAT, bits >> i % 64);
        g_autofree char *id = flux_id_from_decimal(decimal);
        g_autofree char *own = flux_spell(id, FLUX_FLORIN);
        g_autofree char *typed = flux_typed_path(own);
        g_autofree char *back = flux_id_to_decimal(typed);
        g_assert_cmpstr(back, ==, decimal);
    }
    g_assert_null(flux_typed_path("flux"));
}

static void test_output_templates(void)
{
    static const char *const cases[][2] = {{"flux-{{id}}.out", "/w/flux-fNVpb11.out"},
                                           {"/o/{{jobid}}", "/o/ƒNVpb11"},
                                           {"{{name}}.{{id.dec}}", "/w/heat.14109638656"},
                                           {"{{task.id}}", NULL},
                                           {"", NULL}};
    g_autoptr(Replay) replay = replay_new();
    replay_file(replay, "/w/flux-fNVpb11.out");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *jobspec = g_strconcat(
            "{\"tasks\": [{\"command\": [\"./heat\"]}], \"attributes\": {\"system\": {\"cwd\": \"/w\", "
            "\"shell\": {\"options\": {\"output\": {\"stdout\": {\"path\": \"",
            cases[i][0], "\"}}}}}}}", NULL);
        replay_answer(replay, "flux proxy f2 flux job info fNVpb11 jobspec", 0, jobspec, "");
        g_autofree char *path =
            scheduler_find("flux")->output_path(&replay->io, "f2/fNVpb11", STREAM_OUTPUT, NULL);
        g_assert_cmpstr(path, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/flux/inside-a-script", test_inside_a_script);
    g_test_add_func("/flux/records-without-jobid", test_records_without_jobid);
    g_test_add_func("/flux/ids-go-both-ways", test_ids_go_both_ways);
    g_test_add_func("/flux/output-templates", test_output_templates);
    return g_test_run();
}
