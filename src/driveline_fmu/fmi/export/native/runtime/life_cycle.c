/* Makes, initialises and steps an instance, and holds its host to the order of those calls. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

static void start_afresh(Fmu *fmu) {
    const Model *model = fmu->model;
    memset(&fmu->progress, 0, sizeof fmu->progress);
    fmu->progress.stop_time = HUGE_VAL;
    memset(fmu->memory, 0, (size_t)model->equations->size * sizeof(double));
    for (const Port *port = model->ports->all; port < model->ports->all + model->ports->count; port++)
        fmu->memory[port->slot] = port->start;
    int first_cell = model->equations->size + model->equations->spare;
    memcpy(fmu->memory + first_cell, model->cells, (size_t)model->cell_count * sizeof(double));
    for (const Start *start = model->starts; start < model->starts + model->start_count; start++)
        fmu->memory[start->slot] = start->value + (start->is_table ? first_cell : 0);
}

Fmu *fmu_new(const char *name, const char *guid, bool for_exchange, Host host) {
    const Model *model = &co_simulation_model;
    if (for_exchange && model->for_exchange) model = model->for_exchange;
    if (!name) name = "";
    size_t memory_size = memory_length(model) * sizeof(double);
    Fmu *fmu = calloc(1, sizeof(Fmu) + memory_size + strlen(name) + 1);
    if (!fmu) return NULL;
    fmu->model = model;
    fmu->host = host;
    fmu->has_avx = has_avx();
    fmu->name = memcpy((char *)fmu->memory + memory_size, name, strlen(name));
    if (for_exchange && !model->exchange)
        refuse(fmu, "this FMU offers Co-Simulation only.", NULL);
    else if (!guid || strcmp(guid, model->guid))
        refuse(fmu, "the GUID is not this binary's. Use the modelDescription.xml that came with it.", NULL);
    if (fmu->status == STATUS_ERROR) {
        free(fmu);
        return NULL;
    }
    start_afresh(fmu);
    return fmu;
}

Status fmu_reset(Fmu *fmu) {
    if (fmu) start_afresh(fmu);
    return leave(fmu);
}

Status fmu_set_up(Fmu *fmu, double tolerance, double start_time, double stop_time) {
    if (!fmu || !expect_mode(fmu, INSTANTIATED)) return STATUS_ERROR;
    if (!(fabs(start_time) <= DBL_MAX)) {
        refuse(fmu, "the start time is {}: it must be a finite number.", &start_time);
        return STATUS_ERROR;
    }
    fmu->progress.time = fmu->memory[NOW] = fmu->memory[START] = start_time;
    fmu->progress.stop_time = stop_time;
    fmu->memory[TOLERANCE] = tolerance;
    fmu->progress.prepared = fmu->progress.observed = false;
    return STATUS_OK;
}

Status fmu_enter_initialisation(Fmu *fmu) {
    if (fmu && expect_mode(fmu, INSTANTIATED)) fmu->progress.mode = INITIALISING;
    return leave(fmu);
}

Status fmu_exit_initialisation(Fmu *fmu) {
    if (fmu && expect_mode(fmu, INITIALISING) && model_initialise(fmu)) fmu->progress.mode = STEPPING;
    return leave(fmu);
}

Status fmu_terminate(Fmu *fmu) {
    if (fmu && expect_mode(fmu, STEPPING)) fmu->progress.mode = TERMINATED;
    return leave(fmu);
}

Status fmu_step(Fmu *fmu, double time, double step) {
    if (!fmu || (fmu->progress.mode != STEPPING && !expect_mode(fmu, STEPPING))) return STATUS_ERROR;
    if (fmu->model->exchange)
        refuse_named(fmu, fmu->call, " belongs to Co-Simulation, but this instance was made for Model Exchange.", 0);
    else if (fmu->progress.failed)
        refuse(fmu, "an earlier call failed. Reset the FMU or restore a saved state before the next step.", NULL);
    else if (!(step > 0 && step <= DBL_MAX))
        refuse(fmu, "the step is {} s: it must be above 0.", &step);
    else if (time >= fmu->progress.stop_time) /* the last step may overshoot, as some masters' does */
        refuse(fmu, "the step begins at {} s, but the stop time is {} s.", (double[]){time, fmu->progress.stop_time});
    else if (model_step(fmu, time, step, NULL, NULL))
        fmu->progress.time = time + step;
    return leave(fmu);
}
