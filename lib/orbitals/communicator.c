/* Swaps and agreements, as states that move on whenever they are polled. */
#include "orbitals/communicator.h"

#include <sched.h>
#include <stdio.h>

#include "base/process.h"

int psai_begin_call(psa_communicator *communicator)
{
    PSA_TRY(psai_handle_check(communicator, HANDLE_COMMUNICATOR));
    communicator->call = (struct call){.context = NULL};
    return PSA_OK;
}

bool psai_note(psa_communicator *communicator, int status)
{
    struct failure *own = &communicator->call.own;
    if (own->status == PSA_OK && status != PSA_OK) {
        *own = (struct failure){status, .rank = communicator->rank};
        snprintf(own->message, sizeof own->message, "%.1000s", psai_message());
    }
    return own->status == PSA_OK;
}

int psai_open_channel(psa_communicator *communicator, enum cargo cargo, psa_plan *plan,
                      int64_t bytes)
{
    psa_address *staging = communicator->call.channels[cargo].staging;
    communicator->call.context = plan->context;
    if (plan->context == communicator->direct)
        return PSA_OK;
    PSA_TRY(psai_message_buffer(plan, 2 * (int)cargo, true, bytes, &staging[TO_HOST]));
    return psai_message_buffer(plan, 2 * (int)cargo + 1, true, bytes, &staging[TO_DEVICE]);
}

static void stage(psa_communicator *communicator, struct channel *channel, enum direction way)
{
    const psa_context *context = communicator->call.context;
    const struct message *message = way == TO_HOST ? &channel->out : &channel->in;
    const psa_address ends[2] = {[TO_DEVICE] = message->start, [TO_HOST] = channel->staging[way]};
    if (channel->staging[way] != 0 && message->bytes > 0)
        psai_note(communicator,
                  context->driver->copy_aside(context->device, way, ends[way], ends[1 - way],
                                              message->bytes, &channel->mark));
}

static bool is_staged(psa_communicator *communicator, struct channel *channel)
{
    psa_context *context = communicator->call.context;
    bool is_done = false;
    if (channel->mark == NULL)
        return true;
    const int status = context->driver->mark_test(context->device, channel->mark, false, &is_done);
    if (status == PSA_OK && !is_done)
        return false;
    psai_note(communicator, psai_after_wait(context, status));
    psai_mark_drop(context, &channel->mark);
    return true;
}

static void *wire_address(const struct channel *channel, enum direction way)
{
    return host_pointer(channel->staging[way] != 0 ? channel->staging[way]
                        : way == TO_HOST           ? channel->out.start
                                                   : channel->in.start);
}

static void advance_channel(psa_communicator *communicator, int64_t cargo)
{
    struct call *call = &communicator->call;
    struct channel *channel = &call->channels[cargo];
    if (channel->state == LEAVING_DEVICE && is_staged(communicator, channel)) {
        call->is_broken = call->is_broken ||
                          communicator->start(cargo, channel->out.peer,
                                              wire_address(channel, TO_HOST), channel->out.bytes,
                                              channel->in.peer, wire_address(channel, TO_DEVICE),
                                              channel->in.bytes, communicator->data) != 0;
        channel->state = ON_THE_WIRE;
    }
    if (channel->state == ON_THE_WIRE) {
        const int64_t has_arrived = call->is_broken || communicator->test == NULL
                                        ? 1
                                        : communicator->test(cargo, communicator->data);
        call->is_broken |= has_arrived < 0;
        if (has_arrived == 0)
            return;
        stage(communicator, channel, TO_DEVICE);
        channel->state = ENTERING_DEVICE;
    }
    if (channel->state == ENTERING_DEVICE && is_staged(communicator, channel))
        channel->state = IDLE;
    if (call->is_broken)
        psai_note(communicator,
                  PSA_FAIL(PSA_ERROR_DEVICE, "a message between the processes failed"));
}

void psai_start_swap(psa_communicator *communicator, enum cargo cargo, struct message out,
                     struct message in)
{
    struct channel *channel = &communicator->call.channels[cargo];
    channel->out = out;
    channel->in = in;
    channel->state = LEAVING_DEVICE;
    communicator->call.counts.bytes_sent += cargo < NUMBERS ? out.bytes : 0;
    stage(communicator, channel, TO_HOST);
    do
        advance_channel(communicator, cargo);
    while (communicator->test == NULL && channel->state != IDLE); /* so all keep to one order */
}

void psai_finish_swap(psa_communicator *communicator, enum cargo cargo)
{
    const int64_t start = psai_nanoseconds();
    while (psai_advance(communicator), communicator->call.channels[cargo].state != IDLE)
        sched_yield();
    communicator->call.counts.waited += psai_nanoseconds() - start;
}

/* Each rank tells the one that is a gap behind it what it knows. The gaps double, so after
 * log2(ranks) rounds all know of the lowest rank that has failed. */
static void start_round(psa_communicator *communicator, int64_t gap)
{
    struct call *call = &communicator->call;
    call->gap = gap < communicator->ranks && !call->is_broken ? gap : 0;
    if (call->gap > 0)
        psai_start_swap(communicator, STATUSES,
                        (struct message){rank_after(communicator, -gap), host_address(&call->known),
                                         sizeof call->known},
                        (struct message){rank_after(communicator, gap), host_address(&call->heard),
                                         sizeof call->heard});
}

void psai_advance(void *data)
{
    psa_communicator *communicator = data;
    struct call *call = &communicator->call;
    for (int64_t cargo = 0; cargo < CHANNELS; cargo++)
        if (call->channels[cargo].state != IDLE)
            advance_channel(communicator, cargo);
    while (call->gap > 0 && call->channels[STATUSES].state == IDLE) {
        if (call->heard.status != PSA_OK &&
            (call->known.status == PSA_OK || call->heard.rank < call->known.rank))
            call->known = call->heard;
        start_round(communicator, 2 * call->gap);
    }
}

void psai_start_agreement(psa_communicator *communicator)
{
    communicator->call.known = communicator->call.own;
    start_round(communicator, 1);
    psai_advance(communicator);
}

int psai_finish_agreement(psa_communicator *communicator)
{
    struct call *call = &communicator->call;
    while (call->gap > 0)
        psai_finish_swap(communicator, STATUSES);
    const struct failure *first = call->is_broken ? &call->own : &call->known;
    call->is_over = first->status != PSA_OK;
    return call->is_over
               ? PSA_FAIL((int)first->status, "rank %" PRId64 ": %s", first->rank, first->message)
               : PSA_OK;
}

int psai_agree(psa_communicator *communicator, int status)
{
    if (communicator == NULL)
        return status;
    psai_note(communicator, status);
    if (!communicator->call.is_over)
        psai_start_agreement(communicator);
    return psai_finish_agreement(communicator);
}
