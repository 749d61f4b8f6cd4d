/* The FMI functions of Model Exchange, for a mechanism that is an FMU by itself.
 *
 * OpenModelica's import leaves initialisation before it sets a single parameter or input, and stays in the first
 * event mode while it sets the time and the states. So until the first fmi2NewDiscreteStates those calls are allowed,
 * and a fixed parameter begins a late start, in which every value that is set counts as a start value.
 */
#include <float.h>

#include "runtime.h"

#define MOST_UPDATES 100

/* `EXCHANGE_SLOTS` of compiler/program.py. */
enum {
    PHASE = NOTICE_VALUES + 3,
    START_IS_STALE,
    TIME_GIVEN,
    INPUTS_JUST_SET, /* and nothing has been evaluated since */
    INPUTS_CURRENT,  /* they were set for this time, just before it or after it */
    INPUTS_LAGGING,  /* they were not, when derivatives were last asked for */
    EVENT_WANTED,
    STATES_JUMPED
};
enum { FIRST_EVENT, LATE_START, EVENT, CONTINUOUS };

static double *memory_of(Fmu *fmu) { return fmu->memory + fmu->model->parts->offset; }

static const Component *component_of(const Fmu *fmu) { return fmu->model->parts->component; }

static Fmu *enter_exchange(fmi2Component c, const char *call) {
    Fmu *fmu = enter(c);
    if (!fmu || fmu->model->exchange) return fmu;
    refuse_named(fmu, NULL, call, " belongs to Model Exchange, but this instance was made for Co-Simulation.", 0);
    return NULL;
}

static bool in_order(Fmu *fmu, bool allowed, const char *call, const char *rule) {
    return expect_mode(fmu, STEPPING, call) && (allowed || refuse_named(fmu, NULL, call, rule, 0));
}

static bool in_event_mode(Fmu *fmu, const char *call) {
    return in_order(fmu, memory_of(fmu)[PHASE] != CONTINUOUS, call, " is out of order: call fmi2EnterEventMode first.");
}

/* The first event mode passes for either. */
static bool in_continuous_mode(Fmu *fmu, const char *call) {
    bool allowed = memory_of(fmu)[PHASE] != EVENT;
    return in_order(fmu, allowed, call, " is out of order: call fmi2EnterContinuousTimeMode first.");
}

static bool has_not_failed(Fmu *fmu) {
    return !fmu->progress.failed ||
           refuse(fmu, NULL, "an earlier call failed. Reset the FMU or restore a saved state to go on.", NULL);
}

static bool array_fits(Fmu *fmu, const char *call, const void *values, size_t count, int needed) {
    if (values && count == (size_t)needed) return true;
    return refuse_named(fmu, NULL, call, " needs an array of {} values.", needed);
}

DEFINED bool exchange_refresh(Fmu *fmu) {
    double *m = memory_of(fmu);
    if (!has_begun(fmu)) {
        model_preview(fmu);
        return true;
    }
    if (!m[START_IS_STALE]) return part_prepare(fmu, fmu->model->parts, m);
    if (!model_initialise(fmu)) return false;
    m[START_IS_STALE] = false;
    return true;
}

DEFINED bool exchange_set(Fmu *fmu, const Port *port, double value) {
    double *m = memory_of(fmu);
    Mode mode = fmu->progress.mode;
    if (mode == STEPPING && port->role == PARAMETER) {
        if (m[PHASE] == FIRST_EVENT && !port->tunable) m[PHASE] = LATE_START;
        if (m[PHASE] == CONTINUOUS && port->tunable && value != m[port->slot])
            return refuse_named(fmu, NULL, port->name, " can be set to {} only after fmi2EnterEventMode.", value);
    }
    if (mode == STEPPING && m[PHASE] == LATE_START) {
        fmu->progress.mode = INITIALISING;
        m[START_IS_STALE] = true;
    }
    if (port->role == INPUT) m[INPUTS_JUST_SET] = m[INPUTS_CURRENT] = true;
    bool done = part_set(fmu, fmu->model->parts, m, port, value);
    fmu->progress.mode = mode;
    m[OBSERVED] = false;
    return done;
}

static int known_slot(Fmu *fmu, fmi2ValueReference reference) {
    const Variable *variable = find_variable(fmu, reference, REAL);
    if (!variable) return -1;
    const Port *port = port_of(fmu, variable);
    int slot = fmu->model->exchange->seeds[variable->port];
    if (slot || port->role == INPUT) return slot;
    refuse_named(fmu, NULL, port->name, " is neither a state nor an input, so no derivative is taken by it.", 0);
    return -1;
}

DEFINED void exchange_differentiate(Fmu *fmu, const fmi2ValueReference *unknowns, size_t unknown_count,
                                    const fmi2ValueReference *knowns, size_t known_count, const double *seed,
                                    double *result) {
    const Exchange *exchange = fmu->model->exchange;
    double *m = memory_of(fmu);
    if (!expect_mode(fmu, STEPPING, "fmi2GetDirectionalDerivative") || !exchange_refresh(fmu)) return;
    if ((known_count && !(knowns && seed)) || (unknown_count && !(unknowns && result))) {
        refuse(fmu, NULL, "an array of references or values is NULL.", NULL);
        return;
    }
    for (int port = 0; port < component_of(fmu)->port_count; port++)
        if (exchange->seeds[port]) m[exchange->seeds[port]] = 0;
    for (size_t i = 0; i < known_count; i++) {
        int slot = known_slot(fmu, knowns[i]);
        if (slot < 0) return;
        if (slot) m[slot] += seed[i];
    }
    component_of(fmu)->tangent(m);
    for (size_t i = 0; i < unknown_count; i++) {
        const Variable *variable = find_variable(fmu, unknowns[i], REAL);
        if (!variable) return;
        const Port *port = port_of(fmu, variable);
        if (port->role != CALCULATED) {
            refuse_named(fmu, NULL, port->name, " is not calculated by the FMU, so it has no derivative.", 0);
            return;
        }
        result[i] = exchange->changes[variable->port] ? m[exchange->changes[variable->port]] : 0;
    }
}

/* Runs `kernel`, if there is one, and copies out `slots`. */
static fmi2Status read_slots(Fmu *fmu, const char *call, Kernel *kernel, const int *slots, int needed, double *values,
                             size_t count) {
    if (fmu->progress.mode == INSTANTIATED) expect_mode(fmu, INITIALISING, call);
    if (fmu->status == fmi2Error || !array_fits(fmu, call, values, count, needed) || !exchange_refresh(fmu))
        return fmi2Error;
    double *m = memory_of(fmu);
    if (kernel) kernel(m);
    m[INPUTS_JUST_SET] = false;
    for (int i = 0; i < needed; i++) values[i] = m[slots[i]];
    return leave(fmu);
}

fmi2Status fmi2GetContinuousStates(fmi2Component c, fmi2Real states[], size_t count) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu) return fmi2Error;
    const Exchange *exchange = fmu->model->exchange;
    return read_slots(fmu, __func__, NULL, exchange->states, exchange->state_count, states, count);
}

fmi2Status fmi2GetDerivatives(fmi2Component c, fmi2Real rates[], size_t count) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu) return fmi2Error;
    const Exchange *exchange = fmu->model->exchange;
    double *m = memory_of(fmu);
    /* A host that asks for these may go on to integrate, so its states count from here. */
    if (m[PHASE] == LATE_START) m[PHASE] = FIRST_EVENT;
    m[INPUTS_LAGGING] = !m[INPUTS_CURRENT];
    return read_slots(fmu, __func__, component_of(fmu)->rates, exchange->rates, exchange->state_count, rates, count);
}

fmi2Status fmi2GetEventIndicators(fmi2Component c, fmi2Real indicators[], size_t count) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu) return fmi2Error;
    const Exchange *exchange = fmu->model->exchange;
    const double *m = memory_of(fmu);
    fmi2Status status = read_slots(fmu, __func__, component_of(fmu)->indicators, exchange->indicators,
                                   exchange->indicator_count, indicators, count);
    /* Until it has handled an event, OpenModelica integrates an array that it never filled. This crossing, at its first
     * fmi2SetTime, gives it one before its first step. */
    if (status != fmi2Error && m[PHASE] == LATE_START && !m[TIME_GIVEN])
        for (size_t i = 0; i < count; i++) indicators[i] = -1;
    return status;
}

fmi2Status fmi2GetNominalsOfContinuousStates(fmi2Component c, fmi2Real nominals[], size_t count) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu) return fmi2Error;
    const Exchange *exchange = fmu->model->exchange;
    return read_slots(fmu, __func__, NULL, exchange->nominals, exchange->state_count, nominals, count);
}

fmi2Status fmi2SetContinuousStates(fmi2Component c, const fmi2Real states[], size_t count) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu || !in_continuous_mode(fmu, __func__)) return fmi2Error;
    if (!array_fits(fmu, __func__, states, count, fmu->model->exchange->state_count)) return fmi2Error;
    double *m = memory_of(fmu);
    if (m[PHASE] == LATE_START) return fmi2OK; /* they were read before the inputs were set */
    if (!exchange_refresh(fmu)) return fmi2Error;
    for (size_t i = 0; i < count; i++) m[fmu->model->exchange->states[i]] = states[i];
    m[OBSERVED] = false;
    return leave(fmu);
}

fmi2Status fmi2SetTime(fmi2Component c, fmi2Real time) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu) return fmi2Error;
    double *m = memory_of(fmu);
    m[TIME_GIVEN] = true;
    if (!(fabs(time) <= DBL_MAX)) {
        refuse(fmu, NULL, "the time is {}: it must be a finite number.", &time);
    } else if (time != m[NOW] && expect_mode(fmu, STEPPING, __func__)) { /* PyFMI repeats the start time early */
        fmu->progress.time = m[NOW] = time;
        m[INPUTS_CURRENT] = m[INPUTS_JUST_SET];
        m[OBSERVED] = false;
    }
    return leave(fmu);
}

fmi2Status fmi2CompletedIntegratorStep(fmi2Component c, fmi2Boolean no_rollback, fmi2Boolean *enter_event_mode,
                                       fmi2Boolean *terminate) {
    (void)no_rollback;
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu || !in_continuous_mode(fmu, __func__) || !has_not_failed(fmu) || !exchange_refresh(fmu)) return fmi2Error;
    double *m = memory_of(fmu);
    component_of(fmu)->completed(m);
    part_report(fmu, fmu->model->parts, m);
    if (enter_event_mode) *enter_event_mode = m[EVENT_WANTED] != 0;
    if (terminate) *terminate = fmi2False;
    return leave(fmu);
}

fmi2Status fmi2EnterEventMode(fmi2Component c) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (fmu && expect_mode(fmu, STEPPING, __func__) && memory_of(fmu)[PHASE] == CONTINUOUS)
        memory_of(fmu)[PHASE] = EVENT;
    return leave(fmu);
}

static void settle_event(Fmu *fmu, double *m) {
    for (int round = 0; round < MOST_UPDATES; round++) {
        component_of(fmu)->update(m);
        if (!part_report(fmu, fmu->model->parts, m) || !m[EVENT_WANTED]) return;
    }
    refuse(fmu, NULL, "the event does not settle. Check that the states and inputs are finite.", NULL);
}

fmi2Status fmi2NewDiscreteStates(fmi2Component c, fmi2EventInfo *info) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (!fmu || !in_event_mode(fmu, __func__) || !has_not_failed(fmu) || !exchange_refresh(fmu)) return fmi2Error;
    double *m = memory_of(fmu);
    m[STATES_JUMPED] = m[PHASE] == LATE_START;
    m[PHASE] = EVENT;
    m[OBSERVED] = false;
    settle_event(fmu, m);
    if (info) *info = (fmi2EventInfo){.valuesOfContinuousStatesChanged = m[STATES_JUMPED] != 0};
    return leave(fmu);
}

fmi2Status fmi2EnterContinuousTimeMode(fmi2Component c) {
    Fmu *fmu = enter_exchange(c, __func__);
    if (fmu && in_event_mode(fmu, __func__) && exchange_refresh(fmu)) memory_of(fmu)[PHASE] = CONTINUOUS;
    return leave(fmu);
}
