/* A flight-recorder dump, which may have come from anyone. */
#include "backend/inspect/torch/flight_recorder.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    gboolean whole = FALSE;
    g_autoptr(GError) error = NULL;
    g_autoptr(GroupState) state = flight_recorder_parse(data, size, &whole, &error);
    g_assert_true(!state != !error);
    for (guint i = 0; state && i < state->groups->len; i++) {
        const ProcessGroup *group = group_state_at(state, i);
        g_assert_cmpuint(group->recent->len, <=, RECENT_COLLECTIVES);
        g_assert_true(group->recent->len == 0 || process_group_collective(group, group->count));
    }
    return 0;
}
