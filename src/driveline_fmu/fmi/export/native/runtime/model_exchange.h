/* What is behind the FMI functions of Model Exchange. */
#ifndef DRIVELINE_MODEL_EXCHANGE_H
#define DRIVELINE_MODEL_EXCHANGE_H

#include "runtime.h"

typedef struct {
    bool states_changed, has_next_time;
    double next_time;
} EventResult;

DECLARED Status exchange_states(Fmu *fmu, double states[], size_t count);
DECLARED Status exchange_derivatives(Fmu *fmu, double rates[], size_t count);
DECLARED Status exchange_event_indicators(Fmu *fmu, double indicators[], size_t count);
DECLARED Status exchange_nominals(Fmu *fmu, double nominals[], size_t count);
DECLARED Status exchange_set_states(Fmu *fmu, const double states[], size_t count);
DECLARED Status exchange_set_time(Fmu *fmu, double time);
DECLARED Status exchange_end_step(Fmu *fmu, bool *wants_event);
DECLARED Status exchange_enter_event(Fmu *fmu);
DECLARED Status exchange_handle_event(Fmu *fmu, EventResult *result);
DECLARED Status exchange_leave_event(Fmu *fmu);

#endif
