/* The loop over time for `driveline run`: it feeds the inputs, and records rows, samples and peaks from the solver's own
 * steps. runtime/recording.py does the same for the other back ends, and explains the members of a Recording. */
#include <string.h>

#include "runtime.h"

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#define SAME_TIME 1e-9
#define PIECES 8 /* of a solver step, which is looked at in halves, and at the ends of a piece that may hold a new peak */

typedef struct {
    int width, row_width, load_count, scaled_count, feed_count, watches_steps;
    double start, interval, sample_interval;
    const int *slots, *row_columns, *loads, *feeds;
    int *near_peaks; /* room for a column and a piece, for each column */
    const double *scaled;
    double *counters, *last, *envelope, *peaks, *work, *looks, *rows, *samples;
    void (*each)(void);
} Recording;

enum { LAST_TIME, NEXT_ROW, NEXT_SAMPLE, ROWS_HELD, SAMPLES_HELD }; /* the counters */
enum { LEG_END, LEG_UNTIL, LEG_SINCE, LEG_VALUES };                 /* a leg; the values' slopes follow them */

typedef void Logger(Status status, double time, const char *line);

static void tell_logger(const Fmu *fmu, Status status, const char *category, const char *line) {
    (void)category;
    ((Logger *)fmu->host.logger)(status, fmu->progress.time, line);
}

/* The caller gives zeroed room, and saves a state by copying it. It holds a Model, and then the Fmu. */
static Fmu *fmu_in(Model *room) { return (Fmu *)(room + 1); }

EXPORTED size_t drivelineSize(int cell_count) {
    Model model = co_simulation_model;
    model.cell_count = cell_count;
    return sizeof(Model) + sizeof(Fmu) + memory_length(&model) * sizeof(double);
}

EXPORTED double *drivelineOpen(Model *room, const double *table, int rows, int columns, Logger *logger) {
    *room = co_simulation_model;
    room->table = table;
    room->table_rows = rows;
    room->table_columns = columns;
    Fmu *fmu = fmu_in(room);
    fmu->model = room;
    fmu->host = (Host){tell_logger, (void (*)(void))logger, NULL};
    fmu->name = "";
    fmu->has_avx = has_avx();
    return fmu->memory;
}

EXPORTED bool drivelineStart(Model *room) {
    Fmu *fmu = fmu_in(room);
    fmu->progress.time = fmu->memory[START];
    bool started = model_initialise(fmu);
    fmu->progress.mode = STEPPING;
    return started;
}

static bool set(Fmu *fmu, int slot, double value, bool is_parameter) {
    Port port = {.slot = slot, .role = is_parameter ? PARAMETER : INPUT, .tunable = true};
    port.low = -HUGE_VAL, port.high = HUGE_VAL;
    return model_set(fmu, &port, value);
}

EXPORTED bool drivelineSet(Model *room, int slot, double value, bool is_parameter) {
    return set(fmu_in(room), slot, value, is_parameter);
}

/* All columns, at `offset` from the time of the states. */
static void look(Fmu *fmu, const Recording *r, double offset, double *values) {
    double *m = fmu->memory, remaining = m[REMAINING];
    m[REMAINING] = offset;
    fmu->model->equations->observe(m);
    m[REMAINING] = remaining;
    const int *slots = r->slots;
    for (int i = 0, n = r->width; i < n; i++) values[i] = m[slots[i]];
    for (const double *s = r->scaled; s < r->scaled + 4 * r->scaled_count; s += 4) {
        double slope = s[1] ? m[(int)s[1]] : 0;
        values[(int)s[0]] = (values[(int)s[0]] + slope * (m[TIME] + offset - m[INPUTS_SINCE])) * s[2] + s[3];
    }
}

static void take(Recording *r, double time, const double *values) {
    int n = r->width;
    double *low = r->envelope, *high = low + n, *least = r->peaks, *most = least + n, *times = most + n, *last = r->last;
#pragma clang loop vectorize(assume_safety) /* with no branch, it takes several columns at once */
    for (int i = 0; i < n; i++) {
        double value = values[i], below = least[i], above = most[i], of_least = times[i], of_most = times[n + i];
        low[i] = low[i] < value ? low[i] : value;
        high[i] = high[i] > value ? high[i] : value;
        double lowest = (value < below ? value : below) + (value - value); /* NaN for good, once a value is not finite */
        least[i] = lowest;
        most[i] = value > above ? value : above;
        times[i] = (lowest != below) & (below == below) ? time : of_least;
        times[n + i] = value > above ? time : of_most;
        last[i] = value;
    }
    r->counters[LAST_TIME] = time;
    if (r->each) r->each();
}

static void take_one(Recording *r, double time, int column, double value) {
    int n = r->width;
    double *low = r->envelope + column, *least = r->peaks + column;
    if (value < low[0]) low[0] = value;
    if (value > low[n]) low[n] = value;
    if (value < least[0]) least[0] = value, least[2 * n] = time;
    if (value > least[n]) least[n] = value, least[3 * n] = time;
}

/* The rows and samples that are due before `time`. */
static void catch_up(Fmu *fmu, Recording *r, double time) {
    double *m = fmu->memory, *count = r->counters, *values = r->looks + 3 * r->width;
    size_t n = (size_t)r->width;
    for (;;) {
        double row = r->start + count[NEXT_ROW] * r->interval, sample = r->start + count[NEXT_SAMPLE] * r->sample_interval;
        double due = row < sample ? row : sample;
        if (!(due < time)) return;
        look(fmu, r, due - m[START] - m[TIME], values);
        take(r, due, values);
        if (row < due + SAME_TIME) {
            double *cells = r->rows + (size_t)count[ROWS_HELD]++ * (size_t)(1 + r->row_width);
            cells[0] = row;
            for (int i = 0; i < r->row_width; i++) cells[1 + i] = values[r->row_columns[i]];
            count[NEXT_ROW]++;
        }
        if (sample < due + SAME_TIME) {
            double *cells = r->samples + (size_t)count[SAMPLES_HELD]++ * (1 + (r->watches_steps ? 3 * n : n));
            cells[0] = sample;
            memcpy(cells + 1, values, n * sizeof(double));
            if (r->watches_steps) memcpy(cells + 1 + n, r->envelope, 2 * n * sizeof(double));
            memcpy(r->envelope, values, n * sizeof(double));
            memcpy(r->envelope + n, values, n * sizeof(double));
            count[NEXT_SAMPLE]++;
        }
    }
}

/* Lists the columns whose parabola through three looks has its vertex near or beyond a peak so far, each with the piece
 * that holds the vertex. Gives the end of the list. */
static const int *near_new_peaks(const Recording *r) {
    int n = r->width;
    const double *a = r->looks, *b = a + n, *c = b + n, *least = r->peaks, *most = least + n;
    double *restrict may_peak = r->looks + 3 * n;
    /* No vertex lies further from the middle look than its bend, which rules most columns out, several at once. */
    for (int i = 0; i < n; i++) {
        double size = fabs(a[i] - 2 * b[i] + c[i]), above = most[i] - b[i], below = b[i] - least[i];
        double room = above < below ? above : below, slightest = 1e-3 * (above + below) + 1e-9 * fabs(b[i]);
        may_peak[i] = size > (room > slightest ? room : slightest) ? 1.0 : 0.0;
    }
    int *found = r->near_peaks;
    for (int i = 0; i < n; i++) {
        if (!is_set(may_peak + i) || a[i] == b[i] || b[i] == c[i]) continue;
        double bend = a[i] - 2 * b[i] + c[i], rise = c[i] - a[i], room = bend < 0 ? most[i] - b[i] : b[i] - least[i];
        if (fabs(rise) < 2 * fabs(bend) && rise * rise + bend * bend > 8 * fabs(bend) * room)
            *found++ = i, *found++ = (int)(PIECES * (0.5 - rise / (4 * bend)));
    }
    return found;
}

/* As much of the pending solver step as lies within the host's. */
static void watch(Fmu *fmu, void *context) {
    Recording *r = context;
    double *m = fmu->memory, origin = m[START] + m[TIME], *a = r->looks, *b = a + r->width, *c = b + r->width;
    double from = m[NOW] > origin ? m[NOW] - origin : 0, to = m[REMAINING] < m[PENDING] ? m[REMAINING] : m[PENDING];
    if (!(to > from)) return;
    fmu->progress.time = origin + to;
    if (!r->watches_steps) {
        catch_up(fmu, r, origin + to - SAME_TIME);
        return;
    }
    bool goes_on = fmu->progress.observed; /* from the last look, with no event between */
    if (goes_on) memcpy(a, r->last, (size_t)r->width * sizeof(double));
    for (int k = goes_on; k < 3; k++) look(fmu, r, from + k * (to - from) / 2, a + k * r->width);
    for (int k = 0; k < r->load_count; k++) {
        int load = r->loads[2 * k], x = r->loads[2 * k + 1];
        double work = (a[load] + 4 * b[load] + c[load]) / 6 * (c[x] - a[x]) + (c[load] - a[load]) * (a[x] - 2 * b[x] + c[x]) / 3;
        r->work[k] += work;
        if (work > 0) r->work[r->load_count + k] += work;
    }
    const int *end = r->each ? r->near_peaks : near_new_peaks(r);
    unsigned ends = r->each ? ~0u : 0;
    for (const int *near = r->near_peaks; near < end; near += 2) ends |= 3u << near[1];
    for (int k = 0; k <= PIECES; k++) {
        if (k % (PIECES / 2) && !(ends >> k & 1)) continue;
        double offset = from + k * (to - from) / PIECES, *values = k % (PIECES / 2) ? c + r->width : a + k / (PIECES / 2) * r->width;
        catch_up(fmu, r, origin + offset - SAME_TIME);
        if (k % (PIECES / 2)) look(fmu, r, offset, values);
        if (r->each || k % (PIECES / 2) == 0) {
            if (k || !goes_on) take(r, origin + offset, values);
        } else {
            for (const int *near = r->near_peaks; near < end; near += 2)
                if (near[1] == k || near[1] + 1 == k) take_one(r, origin + offset, near[0], values[near[0]]);
        }
    }
    fmu->progress.observed = true;
}

/* Takes a look at the host's time, which also brings every output up to date. */
EXPORTED void drivelineLook(Model *room, Recording *r) {
    Fmu *fmu = fmu_in(room);
    look(fmu, r, fmu->memory[REMAINING], r->looks);
    take(r, fmu->progress.time, r->looks);
    catch_up(fmu, r, fmu->progress.time + SAME_TIME);
    fmu->progress.observed = true;
}

/* Over each leg, every fed input follows one straight line. */
EXPORTED bool drivelineAdvance(Model *room, Recording *r, const double *legs, int count) {
    Fmu *fmu = fmu_in(room);
    double *m = fmu->memory;
    int feeds = 2 * r->feed_count;
    for (const double *leg = legs; leg < legs + (size_t)count * (size_t)(LEG_VALUES + feeds); leg += LEG_VALUES + feeds) {
        for (int i = 0; i < feeds; i++)
            if (r->feeds[i] && !set(fmu, r->feeds[i], leg[LEG_VALUES + i], false)) return false;
        m[UNTIL] = leg[LEG_UNTIL] - m[START];
        m[INPUTS_SINCE] = leg[LEG_SINCE] - m[START];
        double now = fmu->progress.time;
        if (!model_step(fmu, now, leg[LEG_END] - now, watch, r)) return false;
        fmu->progress.time = leg[LEG_END];
        drivelineLook(room, r);
    }
    return true;
}
