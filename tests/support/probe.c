/* A small FMU for FMI 2 or 3 (-DFMI=...). Its GUID names the fault that it is to have.
   x' = u - decay * x by explicit Euler, y = gain * u, and each discrete input comes straight out again. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { U, X, Y, GAIN, X0, DECAY, TWICE, X32, N_IN, N_OUT, MODE, MODE_OUT, MODE_IN, MODE_SEEN, FLAG_IN, FLAG_OUT, LENGTH,
       COUNT };
enum { OK, WARNING, DISCARD, ERROR };
typedef struct { double v[COUNT]; char text[64]; int started; } State;
typedef struct { State s; char fault[32]; double hidden; void *environment, *logger; } Probe;
static double shared;

#if FMI == 2
#define API(name) fmi2##name
#define EXTRA
#define STATE(verb) fmi2##verb##FMUstate
typedef int Boolean;
#define LOG(p, status, text) \
    ((void (*)(void *, const char *, int, const char *, const char *, ...))p->logger)(p->environment, "", status, "", "%s", text)
#else
#define API(name) fmi3##name
#define EXTRA , size_t values_count
#define STATE(verb) fmi3##verb##FMUState
typedef bool Boolean;
#define LOG(p, status, text) ((void (*)(void *, int, const char *, const char *))p->logger)(p->environment, status, "", text)
#endif
#define FAULT(name) (!strcmp(p->fault, name))

int API(Reset)(Probe *p) {
    p->s = (State){.v = {[GAIN] = 1, [MODE] = 1, [MODE_IN] = 1}, .text = "abc"};
    if (!FAULT("no_reset")) p->hidden = 0;
    return OK;
}

static Probe *create(const char *fault, void *environment, void *logger) {
    Probe *p = calloc(1, sizeof *p);
    snprintf(p->fault, sizeof p->fault, "%s", fault);
    p->environment = environment, p->logger = logger;
    if (FAULT("no_licence")) { LOG(p, ERROR, "No licence was found."); free(p); return NULL; }
    API(Reset)(p);
    shared = 0;
    return p;
}

static double get(Probe *p, unsigned r) {
    double *v = p->s.v;
    switch (r) {
    case X: case X32: return p->s.started ? v[X] : v[X0];
    case Y: return v[GAIN] * v[U];
    case TWICE: return 2 * v[GAIN];
    case N_OUT: case MODE_OUT: case MODE_SEEN: case FLAG_OUT: return v[r - 1];
    case LENGTH: return (double)strlen(p->s.text);
    default: return v[r];
    }
}

#define ACCESS(name, type) \
    int API(Get##name)(Probe *p, const unsigned *r, size_t n, type *values EXTRA) { \
        while (n--) values[n] = (type)get(p, r[n]); \
        return OK; \
    } \
    int API(Set##name)(Probe *p, const unsigned *r, size_t n, const type *values EXTRA) { \
        while (n--) { \
            if (p->s.started && r[n] == GAIN) return ERROR; \
            p->s.v[r[n]] = values[n]; \
        } \
        return OK; \
    }
ACCESS(Boolean, Boolean)
int API(GetString)(Probe *p, const unsigned *r, size_t n, const char **values EXTRA) { *values = p->s.text; return OK; }
int API(SetString)(Probe *p, const unsigned *r, size_t n, const char **values EXTRA) {
    snprintf(p->s.text, sizeof p->s.text, "%s", *values);
    return OK;
}
int API(EnterInitializationMode)(Probe *p) {
    if (FAULT("starts_at_input")) p->s.v[X0] = p->s.v[U];
    return FAULT("forgetful") ? API(Reset)(p) : OK;
}
int API(ExitInitializationMode)(Probe *p) { p->s.v[X] = p->s.v[X0], p->s.started = 1; return OK; }
void API(FreeInstance)(Probe *p) { free(p); }
int STATE(Get)(Probe *p, State **state) { *state = malloc(sizeof **state); **state = p->s; return OK; }
int STATE(Set)(Probe *p, State *state) { if (FAULT("crash_on_restore")) abort(); p->s = *state; return OK; }
int STATE(Free)(Probe *p, State **state) { free(*state); *state = NULL; return OK; }
int STATE(Serialize)(Probe *p, State *state, char *bytes, size_t size) { memcpy(bytes, state, size); return OK; }

static int size_of_state(size_t *size) { *size = sizeof(State); return OK; }
static int deserialize(const char *bytes, size_t size, State **state) {
    *state = memcpy(malloc(size), bytes, size);
    return OK;
}

static int step(Probe *p, double t, double h) {
    double *v = p->s.v, push = h * v[U];
    char text[64];
    snprintf(text, sizeof text, "The oil is 100%% gone at %g s.", t);
    if (t >= 0.5) {
        if (FAULT("crash")) *(volatile int *)8 = 0;
        if (FAULT("exit")) exit(0);
        for (volatile int forever = FAULT("hang"); forever;) {}
        if (FAULT("nan")) v[X] = NAN;
        if (FAULT("error")) { LOG(p, ERROR, text); return ERROR; }
    }
    v[X] += push - h * v[DECAY] * v[X];
    if (FAULT("guarded") && push < 0) return ERROR;
    if (FAULT("rigid") && push) return ERROR;
    if (FAULT("hidden") || FAULT("guarded") || FAULT("no_reset")) v[X] = p->hidden += push;
    if (FAULT("shared")) v[X] = shared += push;
    if (FAULT("warning") || FAULT("error")) { LOG(p, WARNING, "The oil is low."); LOG(p, WARNING, text); return WARNING; }
    return OK;
}

#if FMI == 2
ACCESS(Real, double)
ACCESS(Integer, int)
void *fmi2Instantiate(const char *name, int kind, const char *guid, const char *resources, void **callbacks) {
    return create(guid, callbacks[4], callbacks[0]);
}
int fmi2SetupExperiment(Probe *p) { return FAULT("late_defaults") ? fmi2Reset(p) : OK; }
int fmi2DoStep(Probe *p, double t, double h) { return step(p, t, h) + (FAULT("ends") && t >= 0.5 ? DISCARD : OK); }
int fmi2GetBooleanStatus(Probe *p, int kind, int *ended) { *ended = 1; return OK; }
int fmi2SerializedFMUstateSize(Probe *p, State *state, size_t *size) { return size_of_state(size); }
int fmi2DeSerializeFMUstate(Probe *p, const char *bytes, size_t n, State **state) { return deserialize(bytes, n, state); }
#else
ACCESS(Float64, double)
ACCESS(Float32, float)
ACCESS(Int32, int32_t)
ACCESS(Int64, int64_t)
void *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool visible, bool logging,
                                  bool events, bool early, void *required, size_t n, void *environment, void *logger) {
    return create(token, environment, logger);
}
int fmi3DoStep(Probe *p, double t, double h, bool no_rollback, bool *event, bool *terminate) {
    *terminate = FAULT("ends") && t >= 0.5;
    return step(p, t, h);
}
int fmi3SerializedFMUStateSize(Probe *p, State *state, size_t *size) { return size_of_state(size); }
int fmi3DeserializeFMUState(Probe *p, const char *bytes, size_t n, State **state) { return deserialize(bytes, n, state); }
#endif
