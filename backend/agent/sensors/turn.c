/* What a sleeping loop asks of the kernel in one turn. It is traced once for each place. */
#include "backend/agent/capture/capture_turn.h"
#include "backend/agent/sensors/sensor.h"

typedef struct {
    gint64 site;
    Turn *turn;
} TracedSite;

static void traced_site_clear(gpointer traced)
{
    g_clear_pointer(&((TracedSite *)traced)->turn, g_atomic_rc_box_release);
}

void sense_turn(SensorInput *input)
{
    Observation *observation = input->observation;
    TracedSite *traced = sensor_state(input, FACT_TURN_PATH, sizeof *traced, traced_site_clear);
    const gint64 site = observation_number(observation, FACT_SITE);
    const TurnState before = traced->turn ? g_atomic_int_get(&traced->turn->state) : TURN_MISSED;
    if (traced->site != site || before == TURN_MISSED || before == TURN_WITHHELD) {
        traced_site_clear(traced);
        *traced = (TracedSite){
            site, turn_follow(input->capture->tracee, input->pid, input->thread, input->wait.seconds)};
    }
    const Turn *turn = traced->turn;
    const TurnState state = g_atomic_int_get(&turn->state);
    observation_set_number(observation, FACT_TURN_PENDING, state == TURN_MISSED || state == TURN_RUNNING);
    observation_set_number(observation, FACT_TURN_WITHHELD, state == TURN_WITHHELD);
    observation_set_number(observation, FACT_TURN_REFUSED, state == TURN_REFUSED);
    if (state != TURN_DONE && state != TURN_REFUSED)
        return;
    observation_set_text(observation, FACT_TURN_PATH, *turn->path ? turn->path : NULL);
    observation_set_number(observation, FACT_TURN_ERROR, turn->error);
    observation_set_text(observation, FACT_TURN_ADDRESS, *turn->address ? turn->address : NULL);
}
