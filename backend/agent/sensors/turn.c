/* What a sleeping loop asks of the kernel in one turn. It is traced once for each place. */
#include "backend/agent/capture/capture_risk.h"
#include "backend/agent/capture/capture_turn.h"
#include "backend/agent/sensors/sensor.h"

typedef struct {
    gint64 site;
    TurnTrace *trace;
    RiskHistory risk;
} TracedSite;

static void traced_site_clear(gpointer traced)
{
    g_clear_pointer(&((TracedSite *)traced)->trace, turn_trace_unref);
}

void sense_turn(SensorInput *input)
{
    Observation *observation = input->observation;
    TracedSite *traced = sensor_state(input, FACT_TURN_PATH, sizeof *traced, traced_site_clear);
    const gint64 site = observation_number(observation, FACT_SITE);
    if (traced->site != site || (traced->trace && turn_trace_state(traced->trace) == TURN_MISSED))
        traced_site_clear(traced);
    traced->site = site;
    Sample asleep = {.pid = input->pid,
                     .tid = input->tid,
                     .target = input->target,
                     .result = SAMPLE_TAKEN,
                     .syscall = input->thread->syscall};
    memcpy(asleep.args, input->thread->args, sizeof asleep.args);
    risk_note_call(&traced->risk, &asleep);
    const StopRisk risk =
        traced->trace || input->thread->spared ? RISK_HIGH : risk_of_stop(&traced->risk, &asleep);
    if (risk == RISK_UNDECIDED)
        observation_set_number(observation, FACT_TURN_PENDING, TRUE);
    if (risk == RISK_HIGH && !traced->trace)
        observation_set_number(observation, FACT_TURN_WITHHELD, TRUE);
    if (risk == RISK_LOW)
        traced->trace = turn_trace_start(input->pid, input->tid, input->target, input->wait.seconds);
    if (!traced->trace)
        return;
    const TurnState state = turn_trace_state(traced->trace);
    observation_set_number(observation, FACT_TURN_PENDING, state != TURN_DONE);
    if (state != TURN_DONE)
        return;
    const TurnCalls *calls = turn_trace_calls(traced->trace);
    observation_set_text(observation, FACT_TURN_PATH, calls->path);
    observation_set_number(observation, FACT_TURN_ERROR, calls->error);
    observation_set_text(observation, FACT_TURN_ADDRESS, calls->address);
}
