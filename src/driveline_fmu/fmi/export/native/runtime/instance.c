/* Runs a model's kernels. compiler/instance.py does the same for the Python form. */
#include <string.h>

#include "runtime.h"

#define ATTEMPTS_PER_MILLISECOND 20000.0
#define MOST_SHORTCUTS 4 /* in one step; a host that reads more gets all outputs worked out at once */

/* Acts on the notice that the last kernel left. False for an error. */
bool model_report(Fmu *fmu) {
    double *m = fmu->memory;
    if (!m[NOTICE]) return true;
    const Message *message = &fmu->model->equations->messages[(int)m[NOTICE] - 1];
    if (message->is_error) return refuse(fmu, message->text, m + NOTICE_VALUES);
    m[message->given] = 1;
    m[NOTICE] = 0;
    warn(fmu, message->text, m + NOTICE_VALUES);
    return true;
}

bool model_prepare(Fmu *fmu) {
    while (!fmu->progress.prepared) {
        fmu->model->equations->prepare(fmu->memory);
        fmu->progress.prepared = !fmu->memory[NOTICE];
        if (!model_report(fmu)) return false;
    }
    return true;
}

static void observe(Fmu *fmu) {
    if (fmu->progress.observed) return;
    fmu->model->equations->observe(fmu->memory);
    fmu->progress.observed = true;
}

/* Puts the table's rows on either side of `time` where the kernels read them. */
static void load_rows(Fmu *fmu, double time) {
    const Model *model = fmu->model;
    if (!model->table_rows) return;
    size_t columns = (size_t)model->table_columns, row = (size_t)fmu->progress.row, last = (size_t)model->table_rows - 1;
    while (row < last && model->table[(row + 1) * columns] <= time + 1e-9) row++;
    fmu->progress.row = (int)row;
    double *rows = fmu->memory + model->equations->first_row_slot;
    memcpy(rows, model->table + row * columns, columns * sizeof *rows);
    memcpy(rows + columns, model->table + (row + (row < last)) * columns, columns * sizeof *rows);
}

/* Changes modes until none is contradicted. Should they go round in a circle, the last ones will do. */
void model_settle(Fmu *fmu, double time) {
    const Equations *equations = fmu->model->equations;
    double *m = fmu->memory;
    fmu->progress.observed = false;
    load_rows(fmu, time);
    for (int round = 0; round < equations->most_rounds; round++) {
        equations->configure(m);
        equations->update(m);
        if (!m[UNSETTLED]) return;
    }
    equations->configure(m);
    m[UNSETTLED] = false;
}

static void start(Fmu *fmu) {
    const Equations *equations = fmu->model->equations;
    double *m = fmu->memory;
    load_rows(fmu, 0);
    equations->guess(m);
    equations->initialise(m);
    model_settle(fmu, 0);
    if (m[RELAXING]) {
        while (m[RELAXING]) {
            equations->relax(m);
            model_settle(fmu, 0);
        }
        equations->resume(m);
    }
    equations->initialise(m); /* for a state whose start hangs on a mode */
    model_settle(fmu, 0);
    equations->verify(m);
    fmu->progress.observed = false;
    observe(fmu);
}

/* Outputs as they would start now. Faults wait for the end of initialisation, as more may yet be set. */
void model_preview(Fmu *fmu) {
    const Equations *equations = fmu->model->equations;
    double *m = fmu->memory;
    if (fmu->progress.observed) return;
    equations->prepare(m);
    if (!(m[NOTICE] && equations->messages[(int)m[NOTICE] - 1].is_error)) start(fmu);
}

bool model_initialise(Fmu *fmu) {
    if (!model_prepare(fmu)) return false;
    start(fmu);
    return model_report(fmu);
}

bool model_step(Fmu *fmu, double time, double step, Watcher *watch, void *context) {
    const Equations *equations = fmu->model->equations;
    double *m = fmu->memory;
    m[NOW] = time;
    m[STEP] = step;
    if (!m[FIRST_STEP]) {
        m[FIRST_STEP] = step;
        fmu->progress.prepared = false;
    }
    if (!fmu->progress.prepared && !model_prepare(fmu)) return false;
    fmu->progress.observed = fmu->progress.shortcuts = 0;
    if (equations->coast) {
        equations->coast(m);
        if (m[DISTURBED] && m[PENDING]) equations->advance(m);
    }
    if (!equations->coast || m[DISTURBED]) equations->begin(m);
    for (double attempts = 0;;) {
        if (m[NOTICE] && !model_report(fmu)) return false;
        if (m[UNSETTLED]) model_settle(fmu, m[TIME]);
        if (!m[PENDING]) {
            if (!(m[REMAINING] > 0)) break;
            if (attempts >= ATTEMPTS_PER_MILLISECOND && attempts >= ATTEMPTS_PER_MILLISECOND * 1e3 * step)
                return refuse(fmu, equations->too_much_work, NULL);
            attempts++;
            (fmu->has_avx && equations->attempt_avx ? equations->attempt_avx : equations->attempt)(m);
        }
        if (watch && m[PENDING]) watch(fmu, context);
        if (m[PENDING] > m[REMAINING] + 1e-9 * step) break;
        if (m[PENDING]) equations->advance(m);
    }
    equations->finish(m);
    return !m[NOTICE] || model_report(fmu);
}

bool model_set(Fmu *fmu, const Port *port, double value) {
    double *m = fmu->memory;
    if (port->role == CALCULATED)
        return refuse_named(fmu, port->name, " is calculated by the FMU, and cannot be set to {}.", value);
    if (fmu->progress.mode == TERMINATED)
        return refuse_named(fmu, port->name, " cannot be set after the run has been terminated. Reset the FMU first.", value);
    if (!(port->low <= value && value <= port->high)) return refuse(fmu, port->complaint, &value);
    if (port->role == PARAMETER && value != m[port->slot]) {
        if (has_begun(fmu) && !port->tunable)
            return refuse_named(fmu, port->name, " is fixed after initialisation, and cannot be set to {}.", value);
        if (has_begun(fmu)) observe(fmu); /* the last step's outputs belong to the old value */
        fmu->progress.prepared = false;
    }
    if (has_begun(fmu) && fmu->model->equations->coast && value != m[port->slot]) m[DISTURBED] = true;
    m[port->slot] = value;
    if (!has_begun(fmu)) fmu->progress.observed = false;
    return true;
}

double model_get(Fmu *fmu, const Port *port) {
    if (port->observed && has_begun(fmu) && !fmu->progress.observed) {
        if (port->shortcut && fmu->progress.shortcuts++ < MOST_SHORTCUTS)
            fmu->model->equations->shortcuts[port->shortcut - 1](fmu->memory);
        else
            observe(fmu);
    }
    return fmu->memory[port->slot];
}
