/* What the generated files and the hand-written runtime share. Part of driveline-fmu, under the MIT licence.
 * Only the files named after a version of FMI know of its functions and types. */
#ifndef DRIVELINE_RUNTIME_H
#define DRIVELINE_RUNTIME_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* Compiled as one file, an FMU shows only its FMI functions, so that several can be linked into one program. */
#ifdef DRIVELINE_ONE_FILE
#define DECLARED static
#define DEFINED static
#else
#define DECLARED extern
#define DEFINED
#endif

#ifdef __clang__
#define KERNEL __attribute__((noinline)) static void /* or the pieces of a long kernel would be joined again */
#define SELDOM __attribute__((optnone))              /* not worth the compiler's time */
#elif defined(__GNUC__)
#define KERNEL __attribute__((noinline)) static void
#define SELDOM
#else
#define KERNEL static void
#define SELDOM
#endif

/* AVX rounds as SSE2 does, in fewer instructions. Some virtual machines lack it, so the processor is asked. */
#if defined(__clang__) && defined(__x86_64__)
#define AVX __attribute__((target("avx")))
static inline bool has_avx(void) {
    unsigned a = 1, b, c = 0, d;
    __asm__ volatile("cpuid" : "+a"(a), "=b"(b), "+c"(c), "=d"(d));
    if ((c >> 27 & 3) != 3) return false;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & 6) == 6; /* the operating system saves those registers */
}
#else
static inline bool has_avx(void) { return false; }
#endif

/* For a slot that holds 0 or 1. To compare it as a double would take four instructions more. */
static inline bool is_set(const double *slot) {
    union {
        double number;
        unsigned long long bits;
    } value = {*slot};
    return value.bits != 0;
}

/* Not every platform's binary is linked with floor. */
static inline double rounded_down(double x) {
    double whole = fabs(x) < 4e15 ? (double)(long long)x : x;
    return whole > x ? whole - 1 : whole;
}

/* These save a call for an angle that stays at 0, as a car's heading mostly does, and give the same to the last bit. */
static inline double sine(double x) { return fabs(x) < 1e-9 ? x : sin(x); }
static inline double cosine(double x) { return fabs(x) < 1e-9 ? 1 : cos(x); }

/* A table's slot holds the place of its cells in the memory. symbolic/cells.py says what these do. */
static inline double cell(const double *m, double cells, double place) { return m[(int)(cells + place)]; }

static inline double put(double *m, double cells, double place, double value) {
    m[(int)(cells + place)] = value;
    return cells;
}

static inline double seek(const double *m, double cells, double first, double count, double x) {
    const double *points = m + (int)(cells + first);
    int low = 0, high = (int)count - 1;
    if (high < 2 || x < points[1]) return 0;
    if (!(x < points[--high])) return high;
    /* Evenly spaced points need no search. */
    double guess = (x - points[0]) * (high / (points[high] - points[0]));
    int middle = guess >= 0 && guess < high ? (int)guess : 0;
    if (points[middle] <= x && x < points[middle + 1]) return middle;
    while (high - low > 1) {
        middle = (low + high) / 2;
        *(x < points[middle] ? &high : &low) = middle;
    }
    return low;
}

typedef struct {
    const double *xs, *ys;
    int count, stride;
} Curve;

static inline int span_of(const Curve *c, double x) {
    if (x < c->xs[0]) return 0;
    return x < c->xs[c->count - 1] ? (int)seek(c->xs, 0, 0, c->count, x) + 1 : c->count;
}

static inline double y_of(const Curve *c, int point) {
    return c->ys[(point < 0 ? 0 : point < c->count ? point : c->count - 1) * c->stride];
}

static inline double slope_of(const Curve *c, int span) {
    return 0 < span && span < c->count ? (y_of(c, span) - y_of(c, span - 1)) / (c->xs[span] - c->xs[span - 1]) : 0;
}

static inline double bend(const double *m, double cells, double first, double count, double values, double stride, double a,
                          double b) {
    Curve c = {m + (int)(cells + first), m + (int)(cells + values), (int)count, (int)stride};
    int span = span_of(&c, a), here = span, there = span_of(&c, b), way = there > here ? 1 : -1;
    for (double off = 0; span != there;) {
        span += way;
        int entry = span - (way > 0);
        off += (slope_of(&c, span) - slope_of(&c, here)) * ((span == there ? b : c.xs[entry + way]) - c.xs[entry]);
        double near = fabs(y_of(&c, entry)), far = fabs(y_of(&c, entry + way));
        if (fabs(off) > 0.005 * (near < far ? far : near)) return (c.xs[entry] - a) / (b - a);
    }
    return 1;
}

/* A model's memory is an array of doubles, `m`. These are `RUNTIME_SLOTS` of compiler/program.py. */
enum { NOW, STEP, START, FIRST_STEP, TIME, TOLERANCE, REMAINING, PROPOSED, PENDING, UNSETTLED, DISTURBED };
enum { UNTIL = DISTURBED + 1, INPUTS_SINCE, RELAXING, NOTICE, NOTICE_VALUES };

typedef enum { STATUS_OK, STATUS_WARNING, STATUS_ERROR = 3 } Status; /* numbered as in FMI */
typedef enum { INSTANTIATED, INITIALISING, STEPPING, TERMINATED } Mode;
typedef enum { REAL, INTEGER, BOOLEAN, STRING } Type;
typedef enum { PARAMETER, INPUT, CALCULATED } Role;
typedef void Kernel(double *m);
typedef Kernel *KernelPointer;

typedef struct {
    const char *name;
    unsigned reference;
    int slot;
    int seed, change; /* its slots in a directional derivative, or 0 */
    Type type;
    Role role;
    bool tunable;
    bool observed; /* out of date after a step, until `observe` has run */
    bool rounded;  /* a Real that stands for a whole number */
    bool opening;  /* an input that still counts as a start value until time moves on */
    int shortcut;    /* from 1, a cheaper kernel that brings it up to date; or 0 */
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
    Kernel *prepare, *guess, *initialise, *relax, *resume, *verify, *configure, *update, *observe;
    Kernel *coast, *begin, *attempt, *advance, *finish; /* for co-simulation */
    Kernel *attempt_avx;                                /* in place of `attempt`, or NULL */
    Kernel *rates, *indicators, *completed, *tangent;   /* for Model Exchange */
    const KernelPointer *shortcuts;
    const Message *messages;
    const char *too_much_work;
    int size;  /* of the memory that belongs to a saved state */
    int spare; /* further slots, which hold nothing from one kernel to the next */
    int first_row_slot, most_rounds;
} Equations;

typedef struct {
    const Port *all;
    int count;
    const int *hashed; /* places in `all` from 1, probed onward from `reference & mask` until a 0 */
    unsigned mask;
} Ports;

typedef struct {
    int slot;
    double value;
    bool is_table; /* the value is then the place of its first cell among the model's */
} Start;

typedef struct Exchange Exchange;

typedef struct Model {
    const char *guid;
    const Equations *equations;
    const Ports *ports;
    const Start *starts;
    int start_count;
    const double *cells; /* of all tables. In the memory they follow the spare slots */
    int cell_count;
    const double *table;
    int table_rows, table_columns;
    const struct Model *for_exchange; /* the same FMU as Model Exchange, if it offers that */
    const Exchange *exchange;         /* set in that model alone */
} Model;

/* All that a saved state holds beside the memory. */
typedef struct {
    double time, stop_time;
    Mode mode;
    int failed, prepared, observed, shortcuts, row;
} Progress;

typedef struct Fmu Fmu;

typedef struct {
    void (*tell)(const Fmu *fmu, Status status, const char *category, const char *text); /* calls the next */
    void (*logger)(void);
    void *environment;
} Host;

struct Fmu {
    const Model *model;
    Host host;
    char *name;
    const char *call; /* the one under way */
    Status status;    /* the worst of that call */
    bool has_avx;
    Progress progress;
    double memory[];
};

/* The common files reach model_exchange.c through these pointers, since most FMUs do not have it. */
typedef bool Refresh(Fmu *fmu);
typedef bool Setter(Fmu *fmu, const Port *port, double value);
typedef void Differentiator(Fmu *fmu, const unsigned *unknowns, size_t unknown_count, const unsigned *knowns,
                            size_t known_count, const double *seed, double *result);

struct Exchange {
    Refresh *refresh; /* takes in the parameters and start values that have been set */
    Setter *set;
    Differentiator *differentiate;
    const int *states, *rates, *nominals, *indicators; /* their slots */
    int state_count, indicator_count;
};

DECLARED const Model co_simulation_model;

enum { LONGEST_MESSAGE = 1024 };

/* messages.c. Each {} in `text` takes the next of `values`. `refuse` returns false, for its caller to pass on. */
DECLARED void warn(Fmu *fmu, const char *text, const double *values);
DECLARED bool refuse(Fmu *fmu, const char *text, const double *values);
DECLARED bool refuse_named(Fmu *fmu, const char *name, const char *text, double value);
DECLARED bool expect_mode(Fmu *fmu, Mode mode);
DECLARED Status not_offered(Fmu *fmu);

/* instance.c */
DECLARED bool model_report(Fmu *fmu);
DECLARED bool model_prepare(Fmu *fmu);
DECLARED void model_settle(Fmu *fmu, double time);
DECLARED void model_preview(Fmu *fmu);
DECLARED bool model_initialise(Fmu *fmu);
typedef void Watcher(Fmu *fmu, void *context); /* is called for each solver step while that is pending */
DECLARED bool model_step(Fmu *fmu, double time, double step, Watcher *watch, void *context);
DECLARED bool model_set(Fmu *fmu, const Port *port, double value);
DECLARED double model_get(Fmu *fmu, const Port *port);

/* What follows is behind the FMI functions. Those that give a status take the NULL of a host that has no instance. */

/* life_cycle.c. A tolerance of 0 is none, and so is an infinite stop time. */
DECLARED Fmu *fmu_new(const char *name, const char *guid, bool for_exchange, Host host);
DECLARED Status fmu_reset(Fmu *fmu);
DECLARED Status fmu_set_up(Fmu *fmu, double tolerance, double start_time, double stop_time);
DECLARED Status fmu_enter_initialisation(Fmu *fmu);
DECLARED Status fmu_exit_initialisation(Fmu *fmu);
DECLARED Status fmu_step(Fmu *fmu, double time, double step);
DECLARED Status fmu_terminate(Fmu *fmu);

/* states.c */
DECLARED Status state_save(Fmu *fmu, void **state);
DECLARED Status state_restore(Fmu *fmu, const void *state);
DECLARED Status state_free(Fmu *fmu, void **state);
DECLARED Status state_size(Fmu *fmu, const void *state, size_t *size);
DECLARED Status state_to_bytes(Fmu *fmu, const void *state, void *bytes, size_t size);
DECLARED Status state_from_bytes(Fmu *fmu, const void *bytes, size_t size, void **state);

/* variables.c */
DECLARED const Port *find_port(Fmu *fmu, unsigned reference, Type type);
DECLARED Status fmu_differentiate(Fmu *fmu, const unsigned *unknowns, size_t unknown_count, const unsigned *knowns,
                                  size_t known_count, const double *seed, double *result);

/* Every FMI function starts with this. */
#define enter(instance) enter_for(instance, __func__)

static inline Fmu *enter_for(void *instance, const char *call) {
    Fmu *fmu = instance;
    if (fmu) fmu->status = STATUS_OK, fmu->call = call;
    return fmu;
}

static inline Status leave(const Fmu *fmu) { return fmu ? fmu->status : STATUS_ERROR; }

static inline size_t memory_length(const Model *model) {
    return (size_t)(model->equations->size + model->equations->spare + model->cell_count);
}

static inline bool has_begun(const Fmu *fmu) { return fmu->progress.mode > INITIALISING; }

#endif
