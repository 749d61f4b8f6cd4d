/* The FMI functions that make, initialise, step and free an instance. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

static void start_afresh(Fmu *fmu) {
    const Model *model = fmu->model;
    memset(&fmu->progress, 0, sizeof fmu->progress);
    memset(fmu->memory, 0, (size_t)model->equations->size * sizeof(double));
    for (const Port *port = model->ports->all; port < model->ports->all + model->ports->count; port++)
        fmu->memory[port->slot] = port->start;
    int first_cell = model->equations->size + model->equations->spare;
    memcpy(fmu->memory + first_cell, model->cells, (size_t)model->cell_count * sizeof(double));
    for (const Start *start = model->starts; start < model->starts + model->start_count; start++)
        fmu->memory[start->slot] = start->value + (start->is_table ? first_cell : 0);
}

const char *fmi2GetTypesPlatform(void) { return fmi2TypesPlatform; }

const char *fmi2GetVersion(void) { return fmi2Version; }

fmi2Component fmi2Instantiate(fmi2String name, fmi2Type type, fmi2String guid, fmi2String resources,
                              const fmi2CallbackFunctions *callbacks, fmi2Boolean visible, fmi2Boolean logging) {
    (void)resources, (void)visible, (void)logging;
    const Model *model = &co_simulation_model;
    if (type == fmi2ModelExchange && model->for_exchange) model = model->for_exchange;
    if (!name) name = "";
    size_t memory_size = memory_length(model) * sizeof(double);
    Fmu *fmu = calloc(1, sizeof(Fmu) + memory_size + strlen(name) + 1);
    if (!fmu) return NULL;
    fmu->model = model;
    fmu->name = memcpy((char *)fmu->memory + memory_size, name, strlen(name));
    if (callbacks) {
        fmu->logger = callbacks->logger;
        fmu->environment = callbacks->componentEnvironment;
    }
    if (type != fmi2CoSimulation && !model->exchange)
        refuse(fmu, "this FMU offers Co-Simulation only.", NULL);
    else if (!guid || strcmp(guid, model->guid))
        refuse(fmu, "the GUID is not this binary's. Use the modelDescription.xml that came with it.", NULL);
    if (fmu->status == fmi2Error) {
        free(fmu);
        return NULL;
    }
    start_afresh(fmu);
    return fmu;
}

void fmi2FreeInstance(fmi2Component c) { free(c); }

fmi2Status fmi2Reset(fmi2Component c) {
    Fmu *fmu = enter(c);
    if (fmu) start_afresh(fmu);
    return leave(fmu);
}

/* There is no debug output to switch: errors and warnings are always logged. */
fmi2Status fmi2SetDebugLogging(fmi2Component c, fmi2Boolean on, size_t count, const fmi2String categories[]) {
    (void)on, (void)count, (void)categories;
    return leave(enter(c));
}

fmi2Status fmi2SetupExperiment(fmi2Component c, fmi2Boolean has_tolerance, fmi2Real tolerance, fmi2Real start,
                               fmi2Boolean has_stop, fmi2Real stop) {
    (void)has_stop, (void)stop;
    Fmu *fmu = enter(c);
    if (!fmu || !expect_mode(fmu, INSTANTIATED, "fmi2SetupExperiment")) return fmi2Error;
    if (!(fabs(start) <= DBL_MAX)) {
        refuse(fmu, "the start time is {}: it must be a finite number.", &start);
        return fmi2Error;
    }
    fmu->progress.time = fmu->memory[NOW] = fmu->memory[START] = start;
    fmu->memory[TOLERANCE] = has_tolerance ? tolerance : 0;
    fmu->progress.prepared = fmu->progress.observed = false;
    return fmi2OK;
}

fmi2Status fmi2EnterInitializationMode(fmi2Component c) {
    Fmu *fmu = enter(c);
    if (fmu && expect_mode(fmu, INSTANTIATED, "fmi2EnterInitializationMode")) fmu->progress.mode = INITIALISING;
    return leave(fmu);
}

fmi2Status fmi2ExitInitializationMode(fmi2Component c) {
    Fmu *fmu = enter(c);
    if (fmu && expect_mode(fmu, INITIALISING, "fmi2ExitInitializationMode") && model_initialise(fmu))
        fmu->progress.mode = STEPPING;
    return leave(fmu);
}

fmi2Status fmi2Terminate(fmi2Component c) {
    Fmu *fmu = enter(c);
    if (fmu && expect_mode(fmu, STEPPING, "fmi2Terminate")) fmu->progress.mode = TERMINATED;
    return leave(fmu);
}

fmi2Status fmi2DoStep(fmi2Component c, fmi2Real time, fmi2Real step, fmi2Boolean no_rollback) {
    (void)no_rollback;
    Fmu *fmu = enter(c);
    if (!fmu || !expect_mode(fmu, STEPPING, "fmi2DoStep")) return fmi2Error;
    if (fmu->model->exchange)
        refuse(fmu, "fmi2DoStep belongs to Co-Simulation, but this instance was made for Model Exchange.", NULL);
    else if (fmu->progress.failed)
        refuse(fmu, "an earlier call failed. Reset the FMU or restore a saved state before the next step.", NULL);
    else if (!(step > 0 && step <= DBL_MAX))
        refuse(fmu, "the step is {} s: it must be above 0.", &step);
    else if (model_step(fmu, time, step, NULL, NULL))
        fmu->progress.time = time + step;
    return leave(fmu);
}
