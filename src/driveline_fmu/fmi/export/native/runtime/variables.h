/* Gets and sets a variable for a host. Inline, since that is done for each of them at every step. */
#ifndef DRIVELINE_VARIABLES_H
#define DRIVELINE_VARIABLES_H

#include "runtime.h"

static inline const Port *look_up(const Fmu *fmu, unsigned reference, Type type) {
    const Ports *ports = fmu->model->ports;
    for (unsigned place = reference & ports->mask; ports->hashed[place]; place = (place + 1) & ports->mask) {
        const Port *port = &ports->all[ports->hashed[place] - 1];
        if (port->reference == reference && port->type == type) return port;
    }
    return NULL;
}

static inline bool arrays_given(Fmu *fmu, const void *references, size_t count, const void *values) {
    if (!fmu) return false;
    return !count || (references && values) || refuse(fmu, "an array of references or values is NULL.", NULL);
}

static inline bool is_readable(Fmu *fmu) { return !fmu->model->exchange || fmu->model->exchange->refresh(fmu); }

static inline double read_port(Fmu *fmu, const Port *port) {
    if (!has_begun(fmu) && port->role == CALCULATED) model_preview(fmu);
    return model_get(fmu, port);
}

static inline int as_integer(double value) { return value >= -2147483648.0 && value <= 2147483647.0 ? (int)value : 0; }

static inline void write_port(Fmu *fmu, const Port *port, double value) {
    if (port->rounded && fabs(value) < 1e9) value = (int)(value + (value < 0 ? -0.5 : 0.5));
    if (fmu->model->exchange) {
        fmu->model->exchange->set(fmu, port, value);
        return;
    }
    bool starts_anew = port->opening && has_begun(fmu) && !fmu->memory[FIRST_STEP] && value != fmu->memory[port->slot];
    if (model_set(fmu, port, value) && starts_anew) model_initialise(fmu);
}

#endif
