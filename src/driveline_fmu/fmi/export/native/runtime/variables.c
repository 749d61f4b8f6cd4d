/* Finds variables by their value references. */
#include "variables.h"

#include <stdio.h>

const Port *find_port(Fmu *fmu, unsigned reference, Type type) {
    static const char *const type_names[] = {"Real", "Integer", "Boolean", "String"};
    const Port *port = look_up(fmu, reference, type);
    if (port) return port;
    char text[80];
    snprintf(text, sizeof text, "no %s variable has the value reference %u.", type_names[type], reference);
    refuse(fmu, text, NULL);
    return NULL;
}

Status fmu_differentiate(Fmu *fmu, const unsigned *unknowns, size_t unknown_count, const unsigned *knowns,
                         size_t known_count, const double *seed, double *result) {
    if (!fmu || !fmu->model->exchange) return not_offered(fmu);
    fmu->model->exchange->differentiate(fmu, unknowns, unknown_count, knowns, known_count, seed, result);
    return leave(fmu);
}
