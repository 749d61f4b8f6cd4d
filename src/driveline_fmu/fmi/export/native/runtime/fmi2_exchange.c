/* The functions of FMI 2.0 for Model Exchange. */
#include "fmi2Functions.h"
#include "model_exchange.h"

fmi2Status fmi2GetContinuousStates(fmi2Component c, fmi2Real states[], size_t count) {
    return (fmi2Status)exchange_states(enter(c), states, count);
}

fmi2Status fmi2GetDerivatives(fmi2Component c, fmi2Real rates[], size_t count) {
    return (fmi2Status)exchange_derivatives(enter(c), rates, count);
}

fmi2Status fmi2GetEventIndicators(fmi2Component c, fmi2Real indicators[], size_t count) {
    return (fmi2Status)exchange_event_indicators(enter(c), indicators, count);
}

fmi2Status fmi2GetNominalsOfContinuousStates(fmi2Component c, fmi2Real nominals[], size_t count) {
    return (fmi2Status)exchange_nominals(enter(c), nominals, count);
}

fmi2Status fmi2SetContinuousStates(fmi2Component c, const fmi2Real states[], size_t count) {
    return (fmi2Status)exchange_set_states(enter(c), states, count);
}

fmi2Status fmi2SetTime(fmi2Component c, fmi2Real time) { return (fmi2Status)exchange_set_time(enter(c), time); }

fmi2Status fmi2CompletedIntegratorStep(fmi2Component c, fmi2Boolean no_rollback, fmi2Boolean *enter_event_mode,
                                       fmi2Boolean *terminate) {
    (void)no_rollback;
    bool wants_event = false;
    Status status = exchange_end_step(enter(c), &wants_event);
    if (enter_event_mode) *enter_event_mode = wants_event;
    if (terminate) *terminate = fmi2False;
    return (fmi2Status)status;
}

fmi2Status fmi2EnterEventMode(fmi2Component c) { return (fmi2Status)exchange_enter_event(enter(c)); }

fmi2Status fmi2NewDiscreteStates(fmi2Component c, fmi2EventInfo *info) {
    EventResult result = {false, false, 0};
    Status status = exchange_handle_event(enter(c), &result);
    if (info)
        *info = (fmi2EventInfo){.valuesOfContinuousStatesChanged = result.states_changed,
                                .nextEventTimeDefined = result.has_next_time,
                                .nextEventTime = result.next_time};
    return (fmi2Status)status;
}

fmi2Status fmi2EnterContinuousTimeMode(fmi2Component c) { return (fmi2Status)exchange_leave_event(enter(c)); }
