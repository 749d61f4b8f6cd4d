/* The FMI functions that get and set variables. */
#include <stdio.h>

#include "runtime.h"

const Port *find_port(Fmu *fmu, fmi2ValueReference reference, Type type) {
    static const char *const type_names[] = {"Real", "Integer", "Boolean", "String"};
    const Ports *ports = fmu->model->ports;
    for (unsigned place = reference & ports->mask; ports->hashed[place]; place = (place + 1) & ports->mask) {
        const Port *port = &ports->all[ports->hashed[place] - 1];
        if (port->reference == reference && port->type == type) return port;
    }
    char text[80];
    snprintf(text, sizeof text, "no %s variable has the value reference %u.", type_names[type], reference);
    refuse(fmu, text, NULL);
    return NULL;
}

static bool arrays_given(Fmu *fmu, const void *references, size_t count, const void *values) {
    if (!fmu) return false;
    return !count || (references && values) || refuse(fmu, "an array of references or values is NULL.", NULL);
}

static fmi2Status get_values(Fmu *fmu, Type type, const fmi2ValueReference references[], size_t count, void *values) {
    if (!arrays_given(fmu, references, count, values)) return fmi2Error;
    if (fmu->model->exchange && !fmu->model->exchange->refresh(fmu)) return fmi2Error;
    for (size_t i = 0; i < count; i++) {
        const Port *port = find_port(fmu, references[i], type);
        if (!port) break;
        if (!has_begun(fmu) && port->role == CALCULATED) model_preview(fmu);
        double value = model_get(fmu, port);
        if (type == REAL)
            ((fmi2Real *)values)[i] = value;
        else
            ((fmi2Integer *)values)[i] = value >= -2147483648.0 && value <= 2147483647.0 ? (fmi2Integer)value : 0;
    }
    return leave(fmu);
}

static fmi2Status set_values(Fmu *fmu, Type type, const fmi2ValueReference references[], size_t count,
                             const void *values) {
    if (!arrays_given(fmu, references, count, values)) return fmi2Error;
    for (size_t i = 0; i < count; i++) {
        const Port *port = find_port(fmu, references[i], type);
        if (!port) break;
        double value = type == REAL ? ((const fmi2Real *)values)[i] : ((const fmi2Integer *)values)[i];
        if (type == BOOLEAN) value = value != 0;
        if (port->rounded && fabs(value) < 1e9) value = (int)(value + (value < 0 ? -0.5 : 0.5));
        if (fmu->model->exchange) {
            fmu->model->exchange->set(fmu, port, value);
            continue;
        }
        bool starts_anew = port->opening && has_begun(fmu) && !fmu->memory[FIRST_STEP] && value != fmu->memory[port->slot];
        if (model_set(fmu, port, value) && starts_anew) model_initialise(fmu);
    }
    return leave(fmu);
}

fmi2Status fmi2GetReal(fmi2Component c, const fmi2ValueReference references[], size_t count, fmi2Real values[]) {
    return get_values(enter(c), REAL, references, count, values);
}

fmi2Status fmi2GetInteger(fmi2Component c, const fmi2ValueReference references[], size_t count, fmi2Integer values[]) {
    return get_values(enter(c), INTEGER, references, count, values);
}

fmi2Status fmi2GetBoolean(fmi2Component c, const fmi2ValueReference references[], size_t count, fmi2Boolean values[]) {
    return get_values(enter(c), BOOLEAN, references, count, values);
}

fmi2Status fmi2GetString(fmi2Component c, const fmi2ValueReference references[], size_t count, fmi2String values[]) {
    return get_values(enter(c), STRING, references, count, (void *)values);
}

fmi2Status fmi2SetReal(fmi2Component c, const fmi2ValueReference references[], size_t count, const fmi2Real values[]) {
    return set_values(enter(c), REAL, references, count, values);
}

fmi2Status fmi2SetInteger(fmi2Component c, const fmi2ValueReference references[], size_t count,
                          const fmi2Integer values[]) {
    return set_values(enter(c), INTEGER, references, count, values);
}

fmi2Status fmi2SetBoolean(fmi2Component c, const fmi2ValueReference references[], size_t count,
                          const fmi2Boolean values[]) {
    return set_values(enter(c), BOOLEAN, references, count, values);
}

fmi2Status fmi2SetString(fmi2Component c, const fmi2ValueReference references[], size_t count,
                         const fmi2String values[]) {
    return set_values(enter(c), STRING, references, count, values);
}
