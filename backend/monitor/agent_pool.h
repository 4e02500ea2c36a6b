/* The agents: starts them where they are wanted, keeps them on the plan, and gives up on silent ones. */
#pragma once

#include "backend/monitor/node_ranks.h"
#include "backend/protocol/message.h"

typedef struct AgentPool AgentPool;

AgentPool *agent_pool_new(const MonitorContext *context, Pollers *pollers, const ReportUsers *users);
void agent_pool_free(AgentPool *pool);

/* A round of planning: agent_pool_want_none, agent_pool_want for each job, then agent_pool_set_plan, which
 * acts on it. */
void agent_pool_want_none(AgentPool *pool);

/* `job` gives a way in through its scheduler, and may be NULL. */
void agent_pool_want(AgentPool *pool, const GPtrArray *hosts, const Job *job);

/* Takes the interval and watches from `request`. Returns the serial of the plan then in force. */
guint agent_pool_set_plan(AgentPool *pool, Request *request);

guint agent_pool_wanted_count(const AgentPool *pool);
guint agent_pool_interval_ms(const AgentPool *pool);

/* Of the latest plan. */
guint agent_pool_serial(const AgentPool *pool);

/* Has every agent report now, and tries lost hosts again. */
void agent_pool_ask_again(AgentPool *pool);

/* Has every agent report now. */
void agent_pool_begin_round(AgentPool *pool);

/* A standing order, repeated to any later agent on that host. */
void agent_pool_adopt(AgentPool *pool, Host *host, const Adoption *adoption);

/* Addresses and numbers `request`, and sends it. FALSE if that host has no agent. */
gboolean agent_pool_send(AgentPool *pool, Host *host, Request *request);

/* Sends a request for everyone to every agent. */
void agent_pool_broadcast(AgentPool *pool, const Request *request);

/* An id for a request that is broadcast. */
guint agent_pool_next_id(AgentPool *pool);

/* Until removed, `handler` gets the answers to the signal, read or profile request of that id. */
typedef void (*AnswerHandler)(const Host *host, const Message *message, gpointer data);
void agent_pool_await(AgentPool *pool, guint id, AnswerHandler handler, gpointer data);
void agent_pool_stop_awaiting(AgentPool *pool, guint id);

/* Whether every wanted host has answered the plan in full, is lost, or has had its time. */
gboolean agent_pool_answered(const AgentPool *pool);

double agent_pool_heard_at(const AgentPool *pool);

/* Whether one of the job's hosts is lost, and its scheduler has yet to show that the job did not just end. */
gboolean agent_pool_doubts_a_loss(const AgentPool *pool, const Job *job);

/* Heartbeats, deadlines and retries. */
void agent_pool_tick(AgentPool *pool);
