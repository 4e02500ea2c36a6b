#include "backend/protocol/json_writer.h"
#include "backend/protocol/message.h"
#include "backend/protocol/protocol.h"
#include "tests/unit/sketch.h"

#define LATEST_START ((G_GUINT64_CONSTANT(1) << 48) - 1)

static const char ODD_TEXT[] = "a\"b\\c\n\033[1m $(x) \xc3\xa9 \xf0\x9f\x98\x80";

typedef struct {
    GString *out;
    Reporter *reporter;
    Decoder *decoder;
    Launch *launch;
} Stream;

static void stream_open(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    stream->out = g_string_new(NULL);
    stream->reporter = reporter_new(stream->out);
    stream->decoder = decoder_new(PROTOCOL_STACK_LIMIT);
    stream->launch = launch_new("srun");
    stream->launch->key = g_strdup(ODD_TEXT);
}

static void stream_close(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    reporter_free(stream->reporter);
    decoder_free(stream->decoder);
    launch_free(stream->launch);
    g_string_free(stream->out, TRUE);
}

/* Reports `count` ranks: the last at `odd`, the others in a barrier. */
static Message *report(Stream *stream, guint count, const char *odd)
{
    g_string_truncate(stream->out, 0);
    reporter_launch(stream->reporter, stream->launch);
    for (guint number = 0; number < count; number++) {
        g_autoptr(Stack) stack = sketch_stack(number + 1 == count ? odd : "main:9 MPI_Barrier");
        const Look look = {.state = RANK_RUNNING, .stack = stack};
        reporter_rank(
            stream->reporter,
            &(RankSample){
                number, {(gint32)(100 + number), LATEST_START}, "heat", .cpu_percent = 99, .look = &look});
    }
    reporter_finish(stream->reporter, 7, REPORT_WHOLE);
    g_assert_true(strchr(stream->out->str, '\n') == stream->out->str + stream->out->len - 1);
    Message *message = message_parse(stream->decoder, stream->out->str, stream->out->len);
    g_assert_nonnull(message);
    return message;
}

static void sends_each_thing_once(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    g_autoptr(Message) first = report(stream, 100, "main:9 await:3");
    g_assert_cmpstr(g_array_index(first->launches, LaunchRow, 0).launch->key, ==, ODD_TEXT);
    g_assert_cmpuint(first->ranks->len, ==, 100);
    g_assert_cmpuint(g_array_index(first->ranks, RankRow, 99).process.start_time, ==, LATEST_START);
    g_assert_cmpuint(first->looks->len, ==, 2);
    g_assert_cmpuint(rankset_count(g_array_index(first->looks, LookRow, 0).slots), ==, 99);

    g_autoptr(Message) same = report(stream, 100, "main:9 await:3");
    g_assert_cmpstr(stream->out->str, ==, "{\"type\":\"report\",\"serial\":7}\n");

    g_autoptr(Message) moved = report(stream, 99, "main:9 await:3");
    g_assert_null(strstr(stream->out->str, "await"));
    g_assert_cmpuint(g_array_index(moved->gone, guint, 0), ==, 99);
    g_assert_cmpstr(g_array_index(moved->looks, LookRow, 0).look.stack->user->function, ==, "await");
}

static char *describe(guint number, const ProcessId *process, const char *cpus, const char *program)
{
    return g_strdup_printf("%u %d %" G_GUINT64_FORMAT " %s %s", number, process->pid, process->start_time,
                           cpus, program);
}

/* Ranks come, go, change their order and their program, and what is reported must add up to them. */
static void reports_add_up(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    enum {
        RANKS = 12
    };
    static const char *const programs[] = {"", "a b", ODD_TEXT};
    static const Look look = {.state = RANK_RUNNING};
    g_autoptr(GRand) dice = g_rand_new_with_seed(12);
    RankSample samples[RANKS] = {0};
    char *slots[2 * RANKS] = {0};
    guint memory[2 * RANKS] = {0};
    for (guint turn = 0; turn < 500; turn++) {
        g_string_truncate(stream->out, 0);
        reporter_launch(stream->reporter, stream->launch);
        const guint first = turn % 3 ? 0 : turn % RANKS;
        for (guint i = 0; i < RANKS; i++) {
            const guint number = (first + i) % RANKS;
            RankSample *sample = &samples[number];
            if (g_rand_int_range(dice, 0, 8) == 0)
                *sample = (RankSample){number,
                                       {g_rand_int_range(dice, 0, 4), (guint64)g_rand_int(dice) << 16},
                                       .cpus = number % 2 ? "0-3,8" : "",
                                       .rss_kb = g_rand_int(dice),
                                       .look = &look};
            sample->program = programs[(number / 4 + turn / 5) % G_N_ELEMENTS(programs)];
            if (sample->process.pid)
                reporter_rank(stream->reporter, sample);
        }
        reporter_finish(stream->reporter, 7, REPORT_WHOLE);
        g_autoptr(Message) message = message_parse(stream->decoder, stream->out->str, stream->out->len);
        for (guint i = 0; i < message->gone->len; i++)
            g_clear_pointer(&slots[g_array_index(message->gone, guint, i)], g_free);
        for (guint i = 0; i < message->ranks->len; i++) {
            const RankRow *row = &g_array_index(message->ranks, RankRow, i);
            g_free(slots[row->slot]);
            slots[row->slot] = describe(row->number, &row->process, row->cpus, row->program);
        }
        for (guint i = 0; i < message->usage->len; i++)
            memory[g_array_index(message->usage, UsageRow, i).slot] =
                g_array_index(message->usage, UsageRow, i).rss_kb;
        for (const RankSample *sample = samples; sample < samples + RANKS; sample++) {
            g_autofree char *wanted = sample->process.pid ? describe(sample->number, &sample->process,
                                                                     sample->cpus, sample->program)
                                                          : NULL;
            guint found = 0;
            for (guint slot = 0; slot < G_N_ELEMENTS(slots); slot++) {
                if (!slots[slot] || g_ascii_strtoll(slots[slot], NULL, 10) != sample - samples)
                    continue;
                g_assert_cmpstr(slots[slot], ==, wanted);
                g_assert_cmpuint(memory[slot], ==, sample->rss_kb);
                found++;
            }
            g_assert_cmpuint(found, ==, wanted != NULL);
        }
    }
    for (guint slot = 0; slot < G_N_ELEMENTS(slots); slot++)
        g_free(slots[slot]);
}

static void forgets_old_stacks_safely(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    for (guint line = 1; line < 2000; line++) {
        g_autofree char *frames = g_strdup_printf("main:%u", line);
        g_autoptr(Message) message = report(stream, 1, frames);
        g_assert_cmpuint(g_array_index(message->looks, LookRow, 0).look.stack->user->line, ==, line);
    }
    g_assert_cmpuint(stream->decoder->stacks->len, <, 1000);
}

static void refuses_nonsense(void)
{
    static const char *const lines[] = {
        "",
        "123 modules loaded",
        "{\"type\":\"report\",\"serial\":1} trailing",
        "{\"type\":\"other\"}",
        "{\"type\":\"report\",\"serial\":-1}",
        "{\"type\":\"report\",\"serial\":1,\"usage\":\"1 2 x\"}",
        "{\"type\":\"report\",\"serial\":1,\"gone\":\"1 -2 \"}",
        "{\"type\":\"report\",\"serial\":1,\"ranks\":[[\"a\",\"65536 1 0 5 5 0 \"]]}",
        "{\"type\":\"report\",\"serial\":1,\"ranks\":[[\"a\",\"0 1 0 0 5 0 \"]]}",
        "{\"type\":\"report\",\"serial\":1,\"ranks\":[[\"a\",\"0 1 0 5 5 0\"]]}",
        "{\"type\":\"report\",\"serial\":1,\"ranks\":[[\"a\"]]}",
        "{\"type\":\"report\",\"serial\":1,\"looks\":[[\"0\",3,9,0,0,0,0,null,null]]}",
        "{\"type\":\"report\",\"serial\":1,\"looks\":[[\"0\",99,0,0,0,0,0,null,null]]}",
        "{\"type\":\"report\",\"serial\":1,\"looks\":[[\"0-4000000\",3,0,0,0,0,0,null,null]]}",
        "{\"type\":\"report\",\"serial\":1,\"launches\":[7]}",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autoptr(Decoder) decoder = decoder_new(PROTOCOL_STACK_LIMIT);
        g_assert_null(message_parse(decoder, lines[i], strlen(lines[i])));
    }
}

static void requests_are_json_and_come_back(void)
{
    g_autoptr(Request) request = request_new(REQUEST_PLAN, PROTOCOL_EVERYONE);
    request->plan.uid = -1;
    g_array_append_vals(request->plan.watches, &(Watch){g_strdup(ODD_TEXT), DEPTH_LIFE, TRUE}, 1);
    g_autofree char *line = request_format(request);
    g_autoptr(cJSON) json = cJSON_Parse(line);
    g_assert_true(cJSON_IsArray(json));
    g_autoptr(Request) read = request_parse(line, NULL);
    g_assert_cmpint(read->plan.uid, ==, -1);
    g_assert_cmpint(plan_watch(&read->plan, ODD_TEXT)->depth, ==, DEPTH_LIFE);

    /* Pid 0 or -1 would signal far more than one process. */
    static const char *const wrong[] = {"[]", "[\"*\"]", "[\"*\",\"signal\",\"1\",\"9\",\"-1\",\"5\"]",
                                        "[\"*\",\"signal\",\"1\",\"9\",\"0\",\"5\"]",
                                        "[\"*\",\"signal\",\"1\",\"9\",\"7\"]"};
    for (gsize i = 0; i < G_N_ELEMENTS(wrong); i++)
        g_assert_null(request_parse(wrong[i], NULL));
}

static void any_bytes_make_valid_json(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (guint round = 0; round < 500; round++) {
        char bytes[24] = {0};
        for (gsize i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)g_rand_int_range(random, 1, 256);
        g_autoptr(GString) out = g_string_new(NULL);
        json_string(&(JsonWriter){.out = out}, NULL, bytes);
        g_assert_true(g_utf8_validate(out->str, -1, NULL));
        for (const char *at = out->str; *at; at = g_utf8_next_char(at))
            g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
        g_autoptr(cJSON) read = cJSON_Parse(out->str);
        g_autofree char *expected = g_utf8_make_valid(bytes, -1);
        g_assert_cmpstr(cJSON_GetStringValue(read), ==, expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/protocol/sends-each-thing-once", Stream, NULL, stream_open, sends_each_thing_once,
               stream_close);
    g_test_add("/protocol/forgets-old-stacks", Stream, NULL, stream_open, forgets_old_stacks_safely,
               stream_close);
    g_test_add_func("/protocol/refuses-nonsense", refuses_nonsense);
    g_test_add_func("/protocol/requests", requests_are_json_and_come_back);
    g_test_add_func("/protocol/any-bytes", any_bytes_make_valid_json);
    g_test_add("/protocol/adds-up", Stream, NULL, stream_open, reports_add_up, stream_close);
    return g_test_run();
}
