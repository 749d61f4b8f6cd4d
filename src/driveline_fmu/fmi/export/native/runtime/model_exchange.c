/* Model Exchange.
 *
 * OpenModelica's import leaves initialisation before it sets a single parameter or input, and stays in the first
 * event mode while it sets the time and the states. So until the first fmi2NewDiscreteStates those calls are allowed,
 * and a fixed parameter begins a late start, in which every value that is set counts as a start value.
 */
#include "model_exchange.h"

#include <float.h>

/* `EXCHANGE_SLOTS` of compiler/program.py. */
enum {
    PHASE = NOTICE_VALUES + 3,
    START_IS_STALE,
    TIME_GIVEN,
    INPUTS_JUST_SET, /* and nothing has been evaluated since */
    INPUTS_CURRENT,  /* they were set for this time, just before it or after it */
    INPUTS_LAGGING,  /* they were not, when derivatives were last asked for */
    EVENT_WANTED,
    STATES_JUMPED,
    STATES_UNREAD /* the model has started anew, so whatever states the host holds are out of date */
};
enum { FIRST_EVENT, LATE_START, EVENT, CONTINUOUS };

static bool is_exchange(Fmu *fmu) {
    const char *text = " belongs to Model Exchange, but this instance was made for Co-Simulation.";
    return fmu && (fmu->model->exchange || refuse_named(fmu, fmu->call, text, 0));
}

static bool in_order(Fmu *fmu, bool allowed, const char *rule) {
    return expect_mode(fmu, STEPPING) && (allowed || refuse_named(fmu, fmu->call, rule, 0));
}

static bool in_event_mode(Fmu *fmu) {
    return in_order(fmu, fmu->memory[PHASE] != CONTINUOUS, " is out of order: call EnterEventMode first.");
}

/* The first event mode passes for either. */
static bool in_continuous_mode(Fmu *fmu) {
    return in_order(fmu, fmu->memory[PHASE] != EVENT, " is out of order: call EnterContinuousTimeMode first.");
}

static bool has_not_failed(Fmu *fmu) {
    return !fmu->progress.failed ||
           refuse(fmu, "an earlier call failed. Reset the FMU or restore a saved state to go on.", NULL);
}

static bool array_fits(Fmu *fmu, const void *values, size_t count, int needed) {
    if (values && count == (size_t)needed) return true;
    return refuse_named(fmu, fmu->call, " needs an array of {} values.", needed);
}

DEFINED bool exchange_refresh(Fmu *fmu) {
    double *m = fmu->memory;
    if (!has_begun(fmu)) {
        model_preview(fmu);
        return true;
    }
    if (!m[START_IS_STALE]) {
        if (fmu->progress.prepared) return true;
        if (!model_prepare(fmu)) return false;
        fmu->model->equations->configure(m);
        return true;
    }
    if (!model_initialise(fmu)) return false;
    m[START_IS_STALE] = false;
    return true;
}

DEFINED bool exchange_set(Fmu *fmu, const Port *port, double value) {
    double *m = fmu->memory;
    Mode mode = fmu->progress.mode;
    if (mode == STEPPING && port->role == PARAMETER) {
        if (m[PHASE] == FIRST_EVENT && !port->tunable) m[PHASE] = LATE_START;
        if (m[PHASE] == CONTINUOUS && port->tunable && value != m[port->slot])
            return refuse_named(fmu, port->name, " can be set to {} only after EnterEventMode.", value);
    }
    if (mode == STEPPING && m[PHASE] == LATE_START) {
        fmu->progress.mode = INITIALISING;
        m[START_IS_STALE] = true;
    }
    if (port->role == INPUT) m[INPUTS_JUST_SET] = m[INPUTS_CURRENT] = true;
    /* FMI Kit sets inputs only after it has initialised the FMU and read its states. */
    bool starts_anew = port->opening && has_begun(fmu) && m[NOW] == m[START] && value != m[port->slot];
    bool done = model_set(fmu, port, value);
    fmu->progress.mode = mode;
    fmu->progress.observed = false;
    if (done && starts_anew) m[START_IS_STALE] = m[STATES_UNREAD] = true;
    return done;
}

/* In initialisation mode the states follow from parameters and inputs, which the tangent knows nothing of. */
static bool shapes_the_start(const Fmu *fmu, const Port *port) {
    return !has_begun(fmu) && (port->role == PARAMETER || port->opening);
}

/* Adds `weight` times the unknowns, as they start with `known` at `value`. */
static void add_start(Fmu *fmu, const Port *known, double value, double weight, const unsigned *unknowns,
                      size_t count, double *result) {
    fmu->memory[known->slot] = value;
    fmu->progress.observed = false;
    model_preview(fmu);
    for (size_t i = 0; i < count; i++) result[i] += weight * fmu->memory[find_port(fmu, unknowns[i], REAL)->slot];
}

static int known_slot(Fmu *fmu, unsigned reference) {
    const Port *port = find_port(fmu, reference, REAL);
    if (!port) return -1;
    if (shapes_the_start(fmu, port)) return 0;
    if (port->seed || port->role == INPUT) return port->seed;
    refuse_named(fmu, port->name, " is neither a state nor an input, so no derivative is taken by it.", 0);
    return -1;
}

DEFINED void exchange_differentiate(Fmu *fmu, const unsigned *unknowns, size_t unknown_count,
                                    const unsigned *knowns, size_t known_count, const double *seed,
                                    double *result) {
    const Ports *ports = fmu->model->ports;
    double *m = fmu->memory;
    if (fmu->progress.mode == INSTANTIATED) expect_mode(fmu, INITIALISING);
    if (fmu->status == STATUS_ERROR || !exchange_refresh(fmu)) return;
    if ((known_count && !(knowns && seed)) || (unknown_count && !(unknowns && result))) {
        refuse(fmu, "an array of references or values is NULL.", NULL);
        return;
    }
    for (const Port *port = ports->all; port < ports->all + ports->count; port++)
        if (port->seed) m[port->seed] = 0;
    for (size_t i = 0; i < known_count; i++) {
        int slot = known_slot(fmu, knowns[i]);
        if (slot < 0) return;
        if (slot) m[slot] += seed[i];
    }
    fmu->model->equations->tangent(m);
    for (size_t i = 0; i < unknown_count; i++) {
        const Port *port = find_port(fmu, unknowns[i], REAL);
        if (!port) return;
        if (port->role != CALCULATED) {
            refuse_named(fmu, port->name, " is not calculated by the FMU, so it has no derivative.", 0);
            return;
        }
        result[i] = port->change ? m[port->change] : 0;
    }
    for (size_t i = 0; i < known_count; i++) {
        const Port *port = find_port(fmu, knowns[i], REAL);
        if (!shapes_the_start(fmu, port) || port->rounded) continue;
        double value = m[port->slot], nudge = 1e-7 * (value ? fabs(value) : 1);
        add_start(fmu, port, value + nudge, seed[i] / nudge, unknowns, unknown_count, result);
        add_start(fmu, port, value, -seed[i] / nudge, unknowns, unknown_count, result);
    }
}

/* Runs `kernel`, if there is one, and copies out `slots`. */
static Status read_slots(Fmu *fmu, Kernel *kernel, const int *slots, int needed, double *values, size_t count) {
    if (fmu->progress.mode == INSTANTIATED && slots != fmu->model->exchange->nominals) expect_mode(fmu, INITIALISING);
    if (fmu->status == STATUS_ERROR || !array_fits(fmu, values, count, needed) || !exchange_refresh(fmu))
        return STATUS_ERROR;
    double *m = fmu->memory;
    if (kernel) kernel(m);
    m[INPUTS_JUST_SET] = false;
    for (int i = 0; i < needed; i++) values[i] = m[slots[i]];
    return leave(fmu);
}

Status exchange_states(Fmu *fmu, double states[], size_t count) {
    if (!is_exchange(fmu)) return STATUS_ERROR;
    const Exchange *exchange = fmu->model->exchange;
    fmu->memory[STATES_UNREAD] = false;
    return read_slots(fmu, NULL, exchange->states, exchange->state_count, states, count);
}

Status exchange_derivatives(Fmu *fmu, double rates[], size_t count) {
    if (!is_exchange(fmu)) return STATUS_ERROR;
    const Exchange *exchange = fmu->model->exchange;
    double *m = fmu->memory;
    /* A host that asks for these may go on to integrate, so its states count from here. */
    if (m[PHASE] == LATE_START) m[PHASE] = FIRST_EVENT;
    m[INPUTS_LAGGING] = !m[INPUTS_CURRENT];
    return read_slots(fmu, fmu->model->equations->rates, exchange->rates, exchange->state_count, rates, count);
}

Status exchange_event_indicators(Fmu *fmu, double indicators[], size_t count) {
    if (!is_exchange(fmu)) return STATUS_ERROR;
    const Exchange *exchange = fmu->model->exchange;
    const double *m = fmu->memory;
    Status status = read_slots(fmu, fmu->model->equations->indicators, exchange->indicators,
                                   exchange->indicator_count, indicators, count);
    /* Until it has handled an event, OpenModelica integrates an array that it never filled. This crossing, at its first
     * fmi2SetTime, gives it one before its first step. */
    if (status != STATUS_ERROR && m[PHASE] == LATE_START && !m[TIME_GIVEN])
        for (size_t i = 0; i < count; i++) indicators[i] = -1;
    return status;
}

Status exchange_nominals(Fmu *fmu, double nominals[], size_t count) {
    if (!is_exchange(fmu)) return STATUS_ERROR;
    const Exchange *exchange = fmu->model->exchange;
    return read_slots(fmu, NULL, exchange->nominals, exchange->state_count, nominals, count);
}

Status exchange_set_states(Fmu *fmu, const double states[], size_t count) {
    if (!is_exchange(fmu) || !in_continuous_mode(fmu)) return STATUS_ERROR;
    if (!array_fits(fmu, states, count, fmu->model->exchange->state_count)) return STATUS_ERROR;
    double *m = fmu->memory;
    if (m[PHASE] == LATE_START || m[STATES_UNREAD]) return STATUS_OK; /* they were read before the inputs were set */
    if (!exchange_refresh(fmu)) return STATUS_ERROR;
    for (size_t i = 0; i < count; i++) m[fmu->model->exchange->states[i]] = states[i];
    fmu->progress.observed = false;
    return leave(fmu);
}

Status exchange_set_time(Fmu *fmu, double time) {
    if (!is_exchange(fmu)) return STATUS_ERROR;
    double *m = fmu->memory;
    m[TIME_GIVEN] = true;
    if (!(fabs(time) <= DBL_MAX)) {
        refuse(fmu, "the time is {}: it must be a finite number.", &time);
    } else if (time != m[NOW] && expect_mode(fmu, STEPPING)) { /* PyFMI repeats the start time early */
        fmu->progress.time = m[NOW] = time;
        m[INPUTS_CURRENT] = m[INPUTS_JUST_SET];
        fmu->progress.observed = false;
    }
    return leave(fmu);
}

Status exchange_end_step(Fmu *fmu, bool *wants_event) {
    if (!is_exchange(fmu) || !in_continuous_mode(fmu) || !has_not_failed(fmu) || !exchange_refresh(fmu))
        return STATUS_ERROR;
    double *m = fmu->memory;
    fmu->model->equations->completed(m);
    model_report(fmu);
    *wants_event = m[EVENT_WANTED] || m[STATES_UNREAD];
    return leave(fmu);
}

Status exchange_enter_event(Fmu *fmu) {
    if (is_exchange(fmu) && expect_mode(fmu, STEPPING) && fmu->memory[PHASE] == CONTINUOUS)
        fmu->memory[PHASE] = EVENT;
    return leave(fmu);
}

Status exchange_handle_event(Fmu *fmu, EventResult *result) {
    if (!is_exchange(fmu) || !in_event_mode(fmu) || !has_not_failed(fmu) || !exchange_refresh(fmu)) return STATUS_ERROR;
    double *m = fmu->memory;
    m[STATES_JUMPED] = m[STATES_UNREAD] || m[PHASE] == LATE_START;
    m[PHASE] = EVENT;
    fmu->progress.observed = false;
    model_settle(fmu, m[NOW] - m[START]);
    model_report(fmu);
    const Model *model = fmu->model;
    size_t row = (size_t)fmu->progress.row + 1;
    result->states_changed = m[STATES_JUMPED] != 0;
    result->has_next_time = row < (size_t)model->table_rows;
    result->next_time = result->has_next_time ? m[START] + model->table[row * (size_t)model->table_columns] : 0;
    return leave(fmu);
}

Status exchange_leave_event(Fmu *fmu) {
    if (is_exchange(fmu) && in_event_mode(fmu) && exchange_refresh(fmu)) fmu->memory[PHASE] = CONTINUOUS;
    return leave(fmu);
}
