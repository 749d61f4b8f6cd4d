/* What the generated files and the hand-written runtime share. Part of driveline-fmu, under the MIT licence. */
#ifndef DRIVELINE_RUNTIME_H
#define DRIVELINE_RUNTIME_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "fmi2Functions.h"

/* Compiled as one file, an FMU shows only its FMI functions, so that several can be linked into one program. */
#ifdef DRIVELINE_ONE_FILE
#define DECLARED static
#define DEFINED static
#else
#define DECLARED extern
#define DEFINED
#endif

/* A part's memory is an array of doubles, `m`. From 0 on, these are `RUNTIME_SLOTS` of compiler/program.py. */
enum { STEADY = -4, TABLE_ROW, PREPARED, OBSERVED };
enum { NOW, STEP, START, FIRST_STEP, REMAINING, PROPOSED, NOTICE, NOTICE_VALUES };

typedef enum { INSTANTIATED, INITIALISING, STEPPING, TERMINATED } Mode;
typedef enum { REAL, INTEGER, BOOLEAN, STRING } Type;
typedef enum { PARAMETER, INPUT, CALCULATED } Role;
typedef void Kernel(double *restrict m);

typedef struct {
    const char *name;
    int slot;
    Type type;
    Role role;
    bool tunable, discrete;
    bool observed; /* out of date after a step, until `observe` has run */
    double low, high;
    const char *complaint;
    double start;
} Port;

typedef struct {
    bool is_error;
    const char *text; /* each {} takes one of the notice's values */
    int given;        /* the slot that keeps a warning from being given twice */
} Message;

typedef struct {
    Kernel *prepare, *initialise, *begin, *attempt, *finish, *observe;
    Kernel *rates, *indicators, *completed, *update, *tangent; /* for Model Exchange, in place of the three that step */
    const Port *ports;
    int port_count;
    const Message *messages;
    const char *too_much_work;
    int table_columns, first_row_slot;
} Component;

typedef struct {
    const char *name; /* NULL for a component that is an FMU by itself */
    const Component *component;
    int offset; /* of its `m` in the FMU's memory */
    const double *table;
    int table_rows;
} Part;

typedef struct {
    fmi2ValueReference reference;
    short part; /* from 1; 0 marks a free place in the hash table */
    short port;
    bool connected;
} Variable;

typedef struct {
    int slot;
    double value;
} Start;

typedef struct Exchange Exchange;

typedef struct Model {
    const char *guid;
    const Part *parts;
    int part_count;
    int size;                  /* of the memory that belongs to a saved state */
    const Variable *variables; /* a hash table, probed onward from `reference & mask` */
    unsigned mask;
    const Start *starts;
    int start_count;
    const struct Model *for_exchange; /* the same FMU as Model Exchange, if it offers that */
    const Exchange *exchange;         /* set in that model alone */
} Model;

/* All that a saved state holds beside the memory. */
typedef struct {
    double time;
    Mode mode;
    int failed;
} Progress;

typedef struct {
    const Model *model;
    fmi2CallbackLogger logger;
    fmi2ComponentEnvironment environment;
    char *name;
    bool muted;
    fmi2Status status; /* the worst of the call under way */
    Progress progress;
    double memory[];
} Fmu;

/* The common files reach model_exchange.c through these pointers, since most FMUs do not have it. */
typedef bool Refresh(Fmu *fmu);
typedef bool Setter(Fmu *fmu, const Port *port, double value);
typedef void Differentiator(Fmu *fmu, const fmi2ValueReference *unknowns, size_t unknown_count,
                            const fmi2ValueReference *knowns, size_t known_count, const double *seed, double *result);

struct Exchange {
    Refresh *refresh; /* takes in the parameters and start values that have been set */
    Setter *set;
    Differentiator *differentiate;
    const int *states, *rates, *nominals, *indicators; /* their slots */
    const int *seeds, *changes;                        /* a slot for each port, or 0 */
    int state_count, indicator_count;
};

DECLARED const Model co_simulation_model;

/* messages.c. Each {} in `text` takes the next of `values`. `refuse` returns false, for its caller to pass on. */
DECLARED void warn(Fmu *fmu, const Part *part, const char *text, const double *values);
DECLARED bool refuse(Fmu *fmu, const Part *part, const char *text, const double *values);
DECLARED bool refuse_named(Fmu *fmu, const Part *part, const char *name, const char *text, double value);
DECLARED bool expect_mode(Fmu *fmu, Mode mode, const char *call);

/* part.c */
typedef bool Stepper(Fmu *fmu, const Part *part, double *m);
DECLARED bool part_report(Fmu *fmu, const Part *part, double *m);
DECLARED bool part_prepare(Fmu *fmu, const Part *part, double *m);
DECLARED void part_observe(const Part *part, double *m);
DECLARED void part_preview(const Part *part, double *m);
DECLARED bool part_initialise(Fmu *fmu, const Part *part, double *m);
DECLARED bool part_step(Fmu *fmu, const Part *part, double *m, double time, double step, Stepper *shortcut);
DECLARED bool part_set(Fmu *fmu, const Part *part, double *m, const Port *port, double value);
DECLARED double part_get(const Part *part, double *m, const Port *port);

/* alone.c for one component, or fused.c for a system. */
DECLARED void model_preview(Fmu *fmu);
DECLARED bool model_initialise(Fmu *fmu);
DECLARED bool model_step(Fmu *fmu, double time, double step);
DECLARED double model_get(Fmu *fmu, const Part *part, const Port *port);

/* variables.c */
DECLARED const Variable *find_variable(Fmu *fmu, fmi2ValueReference reference, Type type);

#define ATTEMPTS_PER_MILLISECOND 20000.0

/* Inline, so that a caller that names its kernels gets them compiled into one function. */
static inline bool run_step(Fmu *fmu, const Part *part, double *m, Kernel *begin, Kernel *attempt, Kernel *finish) {
    begin(m);
    if (m[NOTICE] && !part_report(fmu, part, m)) return false;
    for (double attempts = 0; m[REMAINING] > 0; attempts++) {
        if (attempts >= ATTEMPTS_PER_MILLISECOND && attempts >= ATTEMPTS_PER_MILLISECOND * 1e3 * m[STEP])
            return refuse(fmu, part, part->component->too_much_work, NULL);
        attempt(m);
    }
    finish(m);
    return !m[NOTICE] || part_report(fmu, part, m);
}

/* Every FMI function starts with this. */
static inline Fmu *enter(fmi2Component c) {
    Fmu *fmu = c;
    if (fmu) fmu->status = fmi2OK;
    return fmu;
}

static inline fmi2Status leave(const Fmu *fmu) { return fmu ? fmu->status : fmi2Error; }

static inline bool has_begun(const Fmu *fmu) { return fmu->progress.mode > INITIALISING; }

static inline const Part *part_of(const Fmu *fmu, const Variable *variable) {
    return &fmu->model->parts[variable->part - 1];
}

static inline const Port *port_of(const Fmu *fmu, const Variable *variable) {
    return &part_of(fmu, variable)->component->ports[variable->port];
}

#endif
