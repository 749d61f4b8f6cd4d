/* The functions of FMI 2.0, but for those of Model Exchange. */
#include <stdlib.h>

#include "fmi2Functions.h"
#include "variables.h"

#define STATUS(call) return (fmi2Status)(call)

/* Hosts use the text as a printf format, so a percent sign is doubled. */
static void tell_host(const Fmu *fmu, Status status, const char *category, const char *text) {
    char format[2 * LONGEST_MESSAGE], *end = format;
    for (; (*end++ = *text); text++)
        if (*text == '%') *end++ = '%';
    ((fmi2CallbackLogger)fmu->host.logger)(fmu->host.environment, fmu->name, (fmi2Status)status, category, format);
}

const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }

const char *fmi2GetVersion(void) { return fmi2Version; }

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                              const fmi2CallbackFunctions *callbacks, fmi2Boolean visible, fmi2Boolean logging) {
    (void)resources, (void)visible, (void)logging;
    Host host = {tell_host, NULL, NULL};
    if (callbacks) host.logger = (void (*)(void))callbacks->logger, host.environment = callbacks->componentEnvironment;
    return fmu_new(name, guid, type != fmi2CoSimulation, host);
}

void fmi2FreeInstance(fmi2Component c) { free(c); }

/* There is no debug output to switch: errors and warnings are always logged. */
fmi2Status fmi2SetDebugLogging(fmi2Component c, fmi2Boolean on, size_t count, const fmi2String categories[]) {
    (void)on, (void)count, (void)categories;
    STATUS(leave(enter(c)));
}

fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean has_tolerance, fmi2Real tolerance, fmi2Real start,
                               fmi2Boolean has_stop, fmi2Real stop) {
    STATUS(fmu_set_up(enter(c), has_tolerance ? tolerance : 0, start, has_stop ? stop : HUGE_VAL));
}

fmi2Status fmi2EnterInitializationMode(fmi2Component c) { STATUS(fmu_enter_initialisation(enter(c))); }

fmi2Status fmi2ExitInitializationMode(fmi2Component c) { STATUS(fmu_exit_initialisation(enter(c))); }

fmi2Status fmi2Terminate(fmi2Component c) { STATUS(fmu_terminate(enter(c))); }

fmi2Status fmi2Reset(fmi2Component c) { STATUS(fmu_reset(enter(c))); }

fmi2Status fmi2DoStep(fmi2Component c, fmi2Real time, fmi2Real step, fmi2Boolean no_rollback) {
    (void)no_rollback;
    STATUS(fmu_step(enter(c), time, step));
}

static fmi2Status get_values(Fmu *fmu, Type type, const fmi2ValueReference references[], size_t count, void *values) {
    if (!arrays_given(fmu, references, count, values) || !is_readable(fmu)) return fmi2Error;
    for (size_t i = 0; i < count; i++) {
        const Port *port = look_up(fmu, references[i], type);
        if (!port && !find_port(fmu, references[i], type)) break;
        if (type == REAL)
            ((fmi2Real *)values)[i] = read_port(fmu, port);
        else
            ((fmi2Integer *)values)[i] = as_integer(read_port(fmu, port));
    }
    STATUS(leave(fmu));
}

static fmi2Status set_values(Fmu *fmu, Type type, const fmi2ValueReference references[], size_t count,
                             const void *values) {
    if (!arrays_given(fmu, references, count, values)) return fmi2Error;
    for (size_t i = 0; i < count; i++) {
        const Port *port = look_up(fmu, references[i], type);
        if (!port && !find_port(fmu, references[i], type)) break;
        double value = type == REAL ? ((const fmi2Real *)values)[i] : ((const fmi2Integer *)values)[i];
        write_port(fmu, port, type == BOOLEAN ? value != 0 : value);
    }
    STATUS(leave(fmu));
}

#define ACCESS(get, set, type, Value)                                                                    \
    fmi2Status get(fmi2Component c, const fmi2ValueReference references[], size_t count, Value values[]) { \
        return get_values(enter(c), type, references, count, (void *)values);                            \
    }                                                                                                    \
    fmi2Status set(fmi2Component c, const fmi2ValueReference references[], size_t count, const Value values[]) { \
        return set_values(enter(c), type, references, count, values);                                    \
    }

ACCESS(fmi2GetReal, fmi2SetReal, REAL, fmi2Real)
ACCESS(fmi2GetInteger, fmi2SetInteger, INTEGER, fmi2Integer)
ACCESS(fmi2GetBoolean, fmi2SetBoolean, BOOLEAN, fmi2Boolean)
ACCESS(fmi2GetString, fmi2SetString, STRING, fmi2String)

fmi2Status fmi2GetFMUstate(fmi2Component c, fmi2FMUstate *state) { STATUS(state_save(enter(c), state)); }

fmi2Status fmi2SetFMUstate(fmi2Component c, fmi2FMUstate state) { STATUS(state_restore(enter(c), state)); }

fmi2Status fmi2FreeFMUstate(fmi2Component c, fmi2FMUstate *state) { STATUS(state_free(enter(c), state)); }

fmi2Status fmi2SerializedFMUstateSize(fmi2Component c, fmi2FMUstate state, size_t *size) {
    STATUS(state_size(enter(c), state, size));
}

fmi2Status fmi2SerializeFMUstate(fmi2Component c, fmi2FMUstate state, fmi2Byte bytes[], size_t size) {
    STATUS(state_to_bytes(enter(c), state, bytes, size));
}

fmi2Status fmi2DeSerializeFMUstate(fmi2Component c, const fmi2Byte bytes[], size_t size, fmi2FMUstate *state) {
    STATUS(state_from_bytes(enter(c), bytes, size, state));
}

fmi2Status fmi2GetDirectionalDerivative(fmi2Component c, const fmi2ValueReference unknowns[], size_t unknown_count,
                                        const fmi2ValueReference knowns[], size_t known_count, const fmi2Real seed[],
                                        fmi2Real result[]) {
    STATUS(fmu_differentiate(enter(c), unknowns, unknown_count, knowns, known_count, seed, result));
}

/* These must exist although the description does not offer them. */

fmi2Status fmi2SetRealInputDerivatives(fmi2Component c, const fmi2ValueReference references[], size_t count,
                                       const fmi2Integer orders[], const fmi2Real values[]) {
    (void)references, (void)count, (void)orders, (void)values;
    STATUS(not_offered(enter(c)));
}

fmi2Status fmi2GetRealOutputDerivatives(fmi2Component c, const fmi2ValueReference references[], size_t count,
                                        const fmi2Integer orders[], fmi2Real values[]) {
    (void)references, (void)count, (void)orders, (void)values;
    STATUS(not_offered(enter(c)));
}

fmi2Status fmi2CancelStep(fmi2Component c) { STATUS(not_offered(enter(c))); }

/* A step is never left pending, so there is little to ask. The standard's answer to the rest is fmi2Discard. */

fmi2Status fmi2GetRealStatus(fmi2Component c, const fmi2StatusKind kind, fmi2Real *value) {
    if (!c || !value || kind != fmi2LastSuccessfulTime) return fmi2Discard;
    *value = enter(c)->progress.time;
    return fmi2OK;
}

fmi2Status fmi2GetBooleanStatus(fmi2Component c, const fmi2StatusKind kind, fmi2Boolean *value) {
    if (!c || !value || kind != fmi2Terminated) return fmi2Discard;
    *value = fmi2False;
    return fmi2OK;
}

#define NO_ANSWER(function, Value)                                                  \
    fmi2Status function(fmi2Component c, const fmi2StatusKind kind, Value *value) { \
        (void)c, (void)kind, (void)value;                                           \
        return fmi2Discard;                                                         \
    }

NO_ANSWER(fmi2GetStatus, fmi2Status)
NO_ANSWER(fmi2GetIntegerStatus, fmi2Integer)
NO_ANSWER(fmi2GetStringStatus, fmi2String)
