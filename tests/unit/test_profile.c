#include "backend/judge/findings/profile_balance.h"
#include "backend/judge/profile/flame.h"
#include "backend/model/model.h"
#include "backend/protocol/profile_decoder.h"
#include "backend/protocol/profile_encoder.h"
#include "tests/unit/sketch.h"

enum {
    WAIT = TIME_COMMUNICATION,
    FORCES = TIME_KIND_COUNT,
    MORE_FORCES = 2 * TIME_KIND_COUNT,
};

/* Each rank has 10 s, of which it waits so many milliseconds. */
static NodeProfile *node_of(const guint32 *waits, guint count)
{
    NodeProfile *node = node_profile_new("key");
    g_ptr_array_add(node->stacks, sketch_stack("main:0 step:9 MPI_Barrier"));
    g_ptr_array_add(node->stacks, sketch_stack("main:0 step:0 forces:20"));
    g_ptr_array_add(node->stacks, sketch_stack("main:0 step:0 forces:21 exp"));
    for (guint number = 0; number < count; number++) {
        const guint32 work = 10000 - waits[number];
        const RankProfile rank = {number,       1000,           1, 10000, .waiting = waits[number],
                                  .work = work, .time_count = 3};
        const StackTime times[] = {{WAIT, waits[number]}, {FORCES, work / 4}, {MORE_FORCES, work - work / 4}};
        g_array_append_val(node->ranks, rank);
        g_array_append_vals(node->times, times, G_N_ELEMENTS(times));
    }
    return node;
}

static Step *step_with(Model *model, NodeProfile *node)
{
    Job *job = universe_put_job(model_add_universe(model, "slurm", "lab"), &(JobInfo){.id = g_strdup("7")});
    g_autoptr(GPtrArray) parts = node_profiles_new();
    g_ptr_array_add(parts, node);
    job->profile = profile_new();
    profile_put(job->profile, model_host(model, "n01"), parts);
    return node->step = job_add_step(job, "0");
}

static void test_summary(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    const Step *step = step_with(model, node_of((const guint32[]){0, 6000, 8000, 10000}, 4));
    g_autoptr(ProfileSummary) summary = profile_summarize(step->job->profile, (ProfileScope){0});
    g_assert_cmpuint(summary->functions->len, ==, 2);
    g_assert_cmpuint(summary->lines->len, ==, 3);
    const CodeShare *forces = &g_array_index(summary->functions, CodeShare, 1);
    g_autofree char *row =
        g_strdup_printf("%s:%u %.2f %.2f %.2f %.2f", forces->frame->function, forces->place->line,
                        forces->share, forces->least, forces->median, forces->most);
    g_assert_cmpstr(row, ==, "forces:21 0.40 0.00 0.30 1.00");

    g_autoptr(GArray) boxes = flame_boxes(summary, 0);
    g_autoptr(GArray) cells = flame_cells(boxes, 0, 100);
    g_autoptr(GString) graph = g_string_new(NULL);
    for (guint i = 0; i < cells->len; i++) {
        const FlameCell *cell = &g_array_index(cells, FlameCell, i);
        g_string_append_printf(graph, "%d %s %d+%d;", cell->row,
                               g_array_index(boxes, FlameBox, cell->box).frame->function, cell->x,
                               cell->width);
    }
    g_assert_cmpstr(graph->str, ==,
                    "0 all 0+100;1 main 0+100;2 step 0+100;3 MPI_Barrier 0+60;3 forces 60+40;4 exp 60+30;");
}

static void test_straggler(void)
{
    g_autoptr(Model) model = model_new("alice", "login");
    const Step *step = step_with(model, node_of((const guint32[]){4000, 4100, 0, 3900}, 4));
    g_autoptr(GArray) times = rank_times_of_profile(step->job->profile, step, 0);
    g_autoptr(Imbalance) imbalance = imbalance_find(times);
    g_autofree char *ranks = rankset_format(imbalance->stragglers);
    g_autofree char *code = profile_excess_code(step->job->profile, step, imbalance->stragglers);
    g_assert_cmpstr(ranks, ==, "2");
    g_assert_cmpstr(code, ==, "forces (heat.c:21)");
    g_assert_cmpfloat_with_epsilon(imbalance->speedup, 1 / 0.7, 1e-3);
}

static char *encoded(const NodeProfile *node)
{
    JsonWriter json = {.out = g_string_new(NULL)};
    json_object_begin(&json, NULL);
    encode_node_profile(&json, node);
    json_object_end(&json);
    return g_string_free(json.out, FALSE);
}

/* It comes back as it was sent, and with any one digit changed it is refused or can be merged. */
static void test_wire(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(15);
    for (guint round = 0; round < 500; round++) {
        guint32 waits[5];
        for (guint i = 0; i < G_N_ELEMENTS(waits); i++)
            waits[i] = (guint32)g_rand_int_range(random, 0, 10001);
        g_autoptr(Model) model = model_new("alice", "login");
        NodeProfile *sent = node_of(waits, G_N_ELEMENTS(waits));
        g_autofree char *text = encoded(sent);
        node_profile_free(sent);
        char *digit = round % 2
                          ? strpbrk(text + g_rand_int_range(random, 0, (gint32)strlen(text)), G_CSET_DIGITS)
                          : NULL;
        if (digit)
            *digit = (char)g_rand_int_range(random, '1', '9');
        g_autoptr(cJSON) document = decode_document(text, strlen(text));
        g_autoptr(Decoder) decoder = decoder_new(0);
        NodeProfile *read = decode_node_profile(decoder, document);
        const Step *step = step_with(model, read);
        g_assert_true(digit || !decoder->faulty);
        if (decoder->faulty)
            continue;
        g_autofree char *again = encoded(read);
        g_assert_true(digit || g_str_equal(again, text));
        g_autoptr(ProfileSummary) summary = profile_summarize(step->job->profile, (ProfileScope){0});
        g_assert_cmpfloat(summary->shares[TIME_COMPUTE], <=, 1.001);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/profile/summary", test_summary);
    g_test_add_func("/profile/straggler", test_straggler);
    g_test_add_func("/profile/wire", test_wire);
    return g_test_run();
}
