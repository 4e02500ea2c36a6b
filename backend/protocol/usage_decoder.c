#include "backend/protocol/usage_decoder.h"

static const double LARGEST_FIGURE = 1e15;

void decode_figures(Decoder *decoder, const cJSON *object, const Figure *figures, gpointer record)
{
    for (; figures->key; figures++) {
        const cJSON *item = json_member(object, figures->key);
        G_STRUCT_MEMBER(double, record, figures->offset) =
            item ? decode_number(decoder, item, LARGEST_FIGURE) : 0;
    }
}

static void add_ranks(Decoder *decoder, const cJSON *item, RankSet *ranks)
{
    const char *typed = decode_text(decoder, item);
    g_autoptr(RankSet) read = *typed ? rankset_parse(typed, NULL) : rankset_new();
    decoder->faulty |= !read;
    if (read)
        rankset_add_all(ranks, read);
}

GArray *decode_loads(Decoder *decoder, const cJSON *object, NodeLoad *node)
{
    GArray *launches = launch_loads_new();
    decode_figures(decoder, json_member(object, "load"), node_load_figures, node);
    for (const cJSON *item = decode_row(decoder, json_member(object, "launches")); item && !decoder->faulty;
         item = item->next) {
        LaunchLoad launch = {.key = g_strdup(decode_text(decoder, json_member(item, "key"))),
                             .crowded_ranks = rankset_new()};
        add_ranks(decoder, json_member(item, "crowded_ranks"), launch.crowded_ranks);
        decode_figures(decoder, item, launch_load_figures, &launch);
        g_array_append_val(launches, launch);
    }
    return launches;
}

GPtrArray *decode_findings(Decoder *decoder, const cJSON *object)
{
    GPtrArray *findings = findings_new();
    for (const cJSON *item = decode_row(decoder, json_member(object, "findings")); item && !decoder->faulty;
         item = item->next) {
        Finding *finding = findings_add(findings, decode_text(decoder, json_member(item, "kind")), "%s",
                                        decode_text(decoder, json_member(item, "message")));
        finding->step = g_strdup(decode_optional_text(decoder, json_member(item, "step")));
        add_ranks(decoder, json_member(item, "ranks"), finding->ranks);
    }
    return findings;
}
