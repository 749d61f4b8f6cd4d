/* The functions of FMI 3.0, but for those that get and set variables. */
#include "fmi3.h"

#include <stdlib.h>

#include "model_exchange.h"

static void tell_host(const Fmu *fmu, Status status, const char *category, const char *text) {
    ((fmi3LogMessageCallback)fmu->host.logger)(fmu->host.environment, (fmi3Status)status, category, text);
}

static Host host_of(fmi3InstanceEnvironment environment, fmi3LogMessageCallback logger) {
    return (Host){tell_host, (void (*)(void))logger, environment};
}

const char *fmi3GetVersion(void) { return fmi3Version; }

fmi3Instance fmi3InstantiateModelExchange(fmi3String name, fmi3String token, fmi3String resources, fmi3Boolean visible,
                                          fmi3Boolean logging, fmi3InstanceEnvironment environment,
                                          fmi3LogMessageCallback logger) {
    (void)resources, (void)visible, (void)logging;
    return fmu_new(name, token, true, host_of(environment, logger));
}

fmi3Instance fmi3InstantiateCoSimulation(fmi3String name, fmi3String token, fmi3String resources, fmi3Boolean visible,
                                         fmi3Boolean logging, fmi3Boolean uses_event_mode, fmi3Boolean may_return_early,
                                         const fmi3ValueReference required[], size_t required_count,
                                         fmi3InstanceEnvironment environment, fmi3LogMessageCallback logger,
                                         fmi3IntermediateUpdateCallback update) {
    (void)resources, (void)visible, (void)logging, (void)may_return_early;
    (void)required, (void)required_count, (void)update;
    Fmu *fmu = fmu_new(name, token, false, host_of(environment, logger));
    if (!fmu || !uses_event_mode) return fmu;
    refuse(fmu, "this FMU handles its events itself, and has no event mode in Co-Simulation.", NULL);
    free(fmu);
    return NULL;
}

fmi3Instance fmi3InstantiateScheduledExecution(fmi3String name, fmi3String token, fmi3String resources,
                                               fmi3Boolean visible, fmi3Boolean logging,
                                               fmi3InstanceEnvironment environment, fmi3LogMessageCallback logger,
                                               fmi3ClockUpdateCallback update, fmi3LockPreemptionCallback lock,
                                               fmi3UnlockPreemptionCallback unlock) {
    (void)name, (void)token, (void)resources, (void)visible, (void)logging, (void)update, (void)lock, (void)unlock;
    if (logger) logger(environment, fmi3Error, "logStatusError", "this FMU does not offer Scheduled Execution.");
    return NULL;
}

void fmi3FreeInstance(fmi3Instance c) { free(c); }

/* There is no debug output to switch: errors and warnings are always logged. */
fmi3Status fmi3SetDebugLogging(fmi3Instance c, fmi3Boolean on, size_t count, const fmi3String categories[]) {
    (void)on, (void)count, (void)categories;
    STATUS(leave(enter(c)));
}

fmi3Status fmi3EnterInitializationMode(fmi3Instance c, fmi3Boolean has_tolerance, fmi3Float64 tolerance,
                                       fmi3Float64 start, fmi3Boolean has_stop, fmi3Float64 stop) {
    if (fmu_set_up(enter(c), has_tolerance ? tolerance : 0, start, has_stop ? stop : HUGE_VAL)) return fmi3Error;
    STATUS(fmu_enter_initialisation(c));
}

fmi3Status fmi3ExitInitializationMode(fmi3Instance c) { STATUS(fmu_exit_initialisation(enter(c))); }

fmi3Status fmi3Terminate(fmi3Instance c) { STATUS(fmu_terminate(enter(c))); }

fmi3Status fmi3Reset(fmi3Instance c) { STATUS(fmu_reset(enter(c))); }

fmi3Status fmi3DoStep(fmi3Instance c, fmi3Float64 time, fmi3Float64 step, fmi3Boolean no_rollback,
                      fmi3Boolean *has_event, fmi3Boolean *terminate, fmi3Boolean *is_early, fmi3Float64 *reached) {
    (void)no_rollback;
    Fmu *fmu = enter(c);
    if (has_event) *has_event = false;
    if (terminate) *terminate = false;
    if (is_early) *is_early = false;
    Status status = fmu_step(fmu, time, step);
    if (reached && fmu) *reached = fmu->progress.time;
    STATUS(status);
}

fmi3Status fmi3GetFMUState(fmi3Instance c, fmi3FMUState *state) { STATUS(state_save(enter(c), state)); }

fmi3Status fmi3SetFMUState(fmi3Instance c, fmi3FMUState state) { STATUS(state_restore(enter(c), state)); }

fmi3Status fmi3FreeFMUState(fmi3Instance c, fmi3FMUState *state) { STATUS(state_free(enter(c), state)); }

fmi3Status fmi3SerializedFMUStateSize(fmi3Instance c, fmi3FMUState state, size_t *size) {
    STATUS(state_size(enter(c), state, size));
}

fmi3Status fmi3SerializeFMUState(fmi3Instance c, fmi3FMUState state, fmi3Byte bytes[], size_t size) {
    STATUS(state_to_bytes(enter(c), state, bytes, size));
}

fmi3Status fmi3DeserializeFMUState(fmi3Instance c, const fmi3Byte bytes[], size_t size, fmi3FMUState *state) {
    STATUS(state_from_bytes(enter(c), bytes, size, state));
}

/* Model Exchange */

fmi3Status fmi3GetDirectionalDerivative(fmi3Instance c, const fmi3ValueReference unknowns[], size_t unknown_count,
                                        const fmi3ValueReference knowns[], size_t known_count, const fmi3Float64 seed[],
                                        size_t seed_count, fmi3Float64 result[], size_t result_count) {
    Fmu *fmu = enter(c);
    if (!fmu || (seed_count == known_count && result_count == unknown_count))
        STATUS(fmu_differentiate(fmu, unknowns, unknown_count, knowns, known_count, seed, result));
    refuse(fmu, "a directional derivative takes one seed for each known, and gives one value for each unknown.", NULL);
    return fmi3Error;
}

fmi3Status fmi3GetContinuousStates(fmi3Instance c, fmi3Float64 states[], size_t count) {
    STATUS(exchange_states(enter(c), states, count));
}

fmi3Status fmi3GetContinuousStateDerivatives(fmi3Instance c, fmi3Float64 rates[], size_t count) {
    STATUS(exchange_derivatives(enter(c), rates, count));
}

fmi3Status fmi3GetEventIndicators(fmi3Instance c, fmi3Float64 indicators[], size_t count) {
    STATUS(exchange_event_indicators(enter(c), indicators, count));
}

fmi3Status fmi3GetNominalsOfContinuousStates(fmi3Instance c, fmi3Float64 nominals[], size_t count) {
    STATUS(exchange_nominals(enter(c), nominals, count));
}

fmi3Status fmi3SetContinuousStates(fmi3Instance c, const fmi3Float64 states[], size_t count) {
    STATUS(exchange_set_states(enter(c), states, count));
}

fmi3Status fmi3SetTime(fmi3Instance c, fmi3Float64 time) { STATUS(exchange_set_time(enter(c), time)); }

fmi3Status fmi3GetNumberOfContinuousStates(fmi3Instance c, size_t *count) {
    Fmu *fmu = enter(c);
    if (!fmu || !fmu->model->exchange || !count) STATUS(not_offered(fmu));
    *count = (size_t)fmu->model->exchange->state_count;
    return fmi3OK;
}

fmi3Status fmi3GetNumberOfEventIndicators(fmi3Instance c, size_t *count) {
    Fmu *fmu = enter(c);
    if (!fmu || !fmu->model->exchange || !count) STATUS(not_offered(fmu));
    *count = (size_t)fmu->model->exchange->indicator_count;
    return fmi3OK;
}

fmi3Status fmi3CompletedIntegratorStep(fmi3Instance c, fmi3Boolean no_rollback, fmi3Boolean *enter_event_mode,
                                       fmi3Boolean *terminate) {
    (void)no_rollback;
    bool wants_event = false;
    Status status = exchange_end_step(enter(c), &wants_event);
    if (enter_event_mode) *enter_event_mode = wants_event;
    if (terminate) *terminate = false;
    STATUS(status);
}

fmi3Status fmi3EnterEventMode(fmi3Instance c) { STATUS(exchange_enter_event(enter(c))); }

fmi3Status fmi3UpdateDiscreteStates(fmi3Instance c, fmi3Boolean *again, fmi3Boolean *terminate,
                                    fmi3Boolean *nominals_changed, fmi3Boolean *states_changed,
                                    fmi3Boolean *has_next_time, fmi3Float64 *next_time) {
    EventResult result = {false, false, 0};
    Status status = exchange_handle_event(enter(c), &result);
    if (again) *again = false;
    if (terminate) *terminate = false;
    if (nominals_changed) *nominals_changed = false;
    if (states_changed) *states_changed = result.states_changed;
    if (has_next_time) *has_next_time = result.has_next_time;
    if (next_time) *next_time = result.next_time;
    STATUS(status);
}

fmi3Status fmi3EnterContinuousTimeMode(fmi3Instance c) { STATUS(exchange_leave_event(enter(c))); }

/* These must exist although the description does not offer them. */

#ifdef __GNUC__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
#define NOT_OFFERED(function, ...) \
    fmi3Status function(__VA_ARGS__) { STATUS(not_offered(enter(c))); }
#define LISTED fmi3Instance c, const fmi3ValueReference references[], size_t count

NOT_OFFERED(fmi3GetAdjointDerivative, LISTED, const fmi3ValueReference knowns[], size_t known_count,
            const fmi3Float64 seed[], size_t seed_count, fmi3Float64 result[], size_t result_count)
NOT_OFFERED(fmi3GetNumberOfVariableDependencies, fmi3Instance c, fmi3ValueReference reference, size_t *count)
NOT_OFFERED(fmi3GetVariableDependencies, fmi3Instance c, fmi3ValueReference dependent, size_t own_places[],
            fmi3ValueReference knowns[], size_t known_places[], fmi3DependencyKind kinds[], size_t count)
NOT_OFFERED(fmi3GetOutputDerivatives, LISTED, const fmi3Int32 orders[], fmi3Float64 values[], size_t value_count)
NOT_OFFERED(fmi3EnterConfigurationMode, fmi3Instance c)
NOT_OFFERED(fmi3ExitConfigurationMode, fmi3Instance c)
NOT_OFFERED(fmi3EvaluateDiscreteStates, fmi3Instance c)
NOT_OFFERED(fmi3EnterStepMode, fmi3Instance c)
NOT_OFFERED(fmi3ActivateModelPartition, fmi3Instance c, fmi3ValueReference clock, fmi3Float64 time)
NOT_OFFERED(fmi3GetBinary, LISTED, size_t sizes[], fmi3Binary values[], size_t value_count)
NOT_OFFERED(fmi3SetBinary, LISTED, const size_t sizes[], const fmi3Binary values[], size_t value_count)
NOT_OFFERED(fmi3GetClock, LISTED, fmi3Clock values[])
NOT_OFFERED(fmi3SetClock, LISTED, const fmi3Clock values[])
NOT_OFFERED(fmi3GetIntervalDecimal, LISTED, fmi3Float64 intervals[], fmi3IntervalQualifier qualifiers[])
NOT_OFFERED(fmi3GetIntervalFraction, LISTED, fmi3UInt64 counters[], fmi3UInt64 resolutions[],
            fmi3IntervalQualifier qualifiers[])
NOT_OFFERED(fmi3GetShiftDecimal, LISTED, fmi3Float64 shifts[])
NOT_OFFERED(fmi3GetShiftFraction, LISTED, fmi3UInt64 counters[], fmi3UInt64 resolutions[])
NOT_OFFERED(fmi3SetIntervalDecimal, LISTED, const fmi3Float64 intervals[])
NOT_OFFERED(fmi3SetIntervalFraction, LISTED, const fmi3UInt64 counters[], const fmi3UInt64 resolutions[])
NOT_OFFERED(fmi3SetShiftDecimal, LISTED, const fmi3Float64 shifts[])
NOT_OFFERED(fmi3SetShiftFraction, LISTED, const fmi3UInt64 counters[], const fmi3UInt64 resolutions[])

/* No variable has these types, so only a call for none of them is right. */
#define NONE_OF_TYPE(get, set, Value)                                                   \
    fmi3Status get(LISTED, Value values[], size_t value_count) {                        \
        STATUS(count ? not_offered(enter(c)) : leave(enter(c)));                        \
    }                                                                                   \
    fmi3Status set(LISTED, const Value values[], size_t value_count) {                  \
        STATUS(count ? not_offered(enter(c)) : leave(enter(c)));                        \
    }

NONE_OF_TYPE(fmi3GetFloat32, fmi3SetFloat32, fmi3Float32)
NONE_OF_TYPE(fmi3GetInt8, fmi3SetInt8, fmi3Int8)
NONE_OF_TYPE(fmi3GetUInt8, fmi3SetUInt8, fmi3UInt8)
NONE_OF_TYPE(fmi3GetInt16, fmi3SetInt16, fmi3Int16)
NONE_OF_TYPE(fmi3GetUInt16, fmi3SetUInt16, fmi3UInt16)
NONE_OF_TYPE(fmi3GetUInt32, fmi3SetUInt32, fmi3UInt32)
NONE_OF_TYPE(fmi3GetUInt64, fmi3SetUInt64, fmi3UInt64)
NONE_OF_TYPE(fmi3GetString, fmi3SetString, fmi3String)
#ifdef __GNUC__
#pragma GCC diagnostic pop
#endif
