/* A bouncing ball in Model Exchange alone, for FMI 2 or 3 (-DFMI=...). It counts quarter seconds, ends the run at
   `last`, fails below `floor`, and like a strict FMU takes its integer input only at an event. */
#include <stdbool.h>
#include <stdlib.h>

enum { H, V, DER_H, DER_V, PUSH, LAST, FLOOR, TICKS, N_IN, COUNT };
typedef struct { double v[COUNT], time; int integrating; } Ball;

#if FMI == 2
#define API(name) fmi2##name
#define REAL(verb) fmi2##verb##Real
#define INTEGER(verb) fmi2##verb##Integer
#define CREATE fmi2Instantiate
#define DERIVATIVES fmi2GetDerivatives
typedef int Boolean;
#else
#define API(name) fmi3##name
#define REAL(verb) fmi3##verb##Float64
#define INTEGER(verb) fmi3##verb##Int32
#define CREATE fmi3InstantiateModelExchange
#define DERIVATIVES fmi3GetContinuousStateDerivatives
typedef bool Boolean;
#endif

void *CREATE(void) {
    Ball *b = calloc(1, sizeof *b);
    b->v[H] = 1, b->v[LAST] = 1e9, b->v[FLOOR] = -1e9;
    return b;
}
void API(FreeInstance)(Ball *b) { free(b); }
int REAL(Get)(Ball *b, const unsigned *r, size_t n, double *x) { while (n--) x[n] = b->v[r[n]]; return 0; }
int REAL(Set)(Ball *b, const unsigned *r, size_t n, const double *x) { while (n--) b->v[r[n]] = x[n]; return 0; }
int INTEGER(Get)(Ball *b, const unsigned *r, size_t n, int *x) { while (n--) x[n] = (int)b->v[r[n]]; return 0; }
int INTEGER(Set)(Ball *b, const unsigned *r, size_t n, const int *x) { b->v[*r] = *x; return 3 * b->integrating; }
int API(SetTime)(Ball *b, double time) { b->time = time; return 0; }
int API(GetContinuousStates)(Ball *b, double *x) { x[0] = b->v[H], x[1] = b->v[V]; return 0; }
int API(SetContinuousStates)(Ball *b, const double *x) { b->v[H] = x[0], b->v[V] = x[1]; return 0; }
int API(GetNominalsOfContinuousStates)(Ball *b, double *x) { x[0] = x[1] = 1; return 0; }
int DERIVATIVES(Ball *b, double *x) { x[0] = b->v[V], x[1] = b->v[PUSH] - 10; return 3 * (b->v[H] < b->v[FLOOR]); }
int API(GetEventIndicators)(Ball *b, double *z) { *z = b->v[H]; return 0; }
int API(EnterEventMode)(Ball *b) { b->integrating = 0; return 0; }
int API(EnterContinuousTimeMode)(Ball *b) { b->integrating = 1; return 0; }
int API(CompletedIntegratorStep)(Ball *b, Boolean final, Boolean *event, Boolean *ends) { return *event = *ends = 0; }

static int update(Ball *b, Boolean *again, Boolean *ends, Boolean *is_timed, double *next) {
    double *v = b->v;
    if (v[H] <= 0 && v[V] < 0) v[H] = 1e-12, v[V] *= -0.5;
    if (b->time >= (v[TICKS] + 1) / 4) v[TICKS]++;
    *again = 0, *is_timed = 1, *ends = b->time >= v[LAST];
    *next = (v[TICKS] + 1) / 4 < v[LAST] ? (v[TICKS] + 1) / 4 : v[LAST];
    return 0;
}

#if FMI == 2
typedef struct { int again, ends, nominals, values, is_timed; double next; } Event;
int fmi2NewDiscreteStates(Ball *b, Event *e) { return update(b, &e->again, &e->ends, &e->is_timed, &e->next); }
#else
int fmi3UpdateDiscreteStates(Ball *b, bool *again, bool *ends, bool *nominals, bool *values, bool *is_timed, double *next) {
    return update(b, again, ends, is_timed, next);
}
#endif
