/* Runs one component's kernels. compiler/instance.py does the same for the Python form. */
#include <string.h>

#include "runtime.h"

/* Acts on the notice that the last kernel left. False for an error. */
bool part_report(Fmu *fmu, const Part *part, double *m) {
    if (!m[NOTICE]) return true;
    const Message *message = &part->component->messages[(int)m[NOTICE] - 1];
    if (message->is_error) return refuse(fmu, part, message->text, m + NOTICE_VALUES);
    m[message->given] = 1;
    warn(fmu, part, message->text, m + NOTICE_VALUES);
    return true;
}

bool part_prepare(Fmu *fmu, const Part *part, double *m) {
    while (!m[PREPARED]) {
        part->component->prepare(m);
        if (!part_report(fmu, part, m)) return false;
        m[PREPARED] = !m[NOTICE];
    }
    return true;
}

void part_observe(const Part *part, double *m) {
    if (m[OBSERVED]) return;
    part->component->observe(m);
    m[OBSERVED] = true;
}

/* Puts the table's rows on either side of `time` where the kernels read them. */
static void load_rows(const Part *part, double *m, double time) {
    if (!part->table_rows) return;
    size_t columns = (size_t)part->component->table_columns;
    size_t row = (size_t)m[TABLE_ROW], last = (size_t)part->table_rows - 1;
    while (row < last && part->table[(row + 1) * columns] <= time) row++;
    m[TABLE_ROW] = (double)row;
    double *rows = m + part->component->first_row_slot;
    memcpy(rows, part->table + row * columns, columns * sizeof *m);
    memcpy(rows + columns, part->table + (row + (row < last)) * columns, columns * sizeof *m);
}

/* Outputs as they would start now. Faults wait for the end of initialisation, as more may yet be set. */
void part_preview(const Part *part, double *m) {
    if (m[OBSERVED]) return;
    part->component->prepare(m);
    if (m[NOTICE] && part->component->messages[(int)m[NOTICE] - 1].is_error) return;
    load_rows(part, m, 0);
    part->component->initialise(m);
    part_observe(part, m);
}

bool part_initialise(Fmu *fmu, const Part *part, double *m) {
    if (!part_prepare(fmu, part, m)) return false;
    load_rows(part, m, 0);
    part->component->initialise(m);
    if (!part_report(fmu, part, m)) return false;
    m[OBSERVED] = false;
    part_observe(part, m);
    return true;
}

bool part_step(Fmu *fmu, const Part *part, double *m, double time, double step, Stepper *shortcut) {
    const Component *component = part->component;
    m[NOW] = time;
    m[STEP] = step;
    if (!m[FIRST_STEP]) {
        m[FIRST_STEP] = step;
        m[PREPARED] = false;
    }
    if (!m[PREPARED] && !part_prepare(fmu, part, m)) return false;
    if (part->table_rows) load_rows(part, m, time - m[START] + step * 1.001);
    m[OBSERVED] = false;
    if (shortcut) return shortcut(fmu, part, m);
    return run_step(fmu, part, m, component->begin, component->attempt, component->finish);
}

bool part_set(Fmu *fmu, const Part *part, double *m, const Port *port, double value) {
    if (port->role == CALCULATED)
        return refuse_named(fmu, part, port->name, " is calculated by the FMU, and cannot be set to {}.", value);
    if (fmu->progress.mode == TERMINATED)
        return refuse_named(fmu, part, port->name, " cannot be set after fmi2Terminate. Reset the FMU first.", value);
    if (!(port->low <= value && value <= port->high)) return refuse(fmu, part, port->complaint, &value);
    if (port->role == PARAMETER && value != m[port->slot]) {
        if (has_begun(fmu) && !port->tunable)
            return refuse_named(fmu, part, port->name, " is fixed after initialisation, and cannot be set to {}.",
                                value);
        if (has_begun(fmu)) part_observe(part, m); /* the last step's outputs belong to the old value */
        m[PREPARED] = false;
    }
    if (value != m[port->slot]) m[STEADY] = false;
    m[port->slot] = value;
    if (!has_begun(fmu)) m[OBSERVED] = false;
    return true;
}

double part_get(const Part *part, double *m, const Port *port) {
    if (port->observed) part_observe(part, m);
    return m[port->slot];
}
