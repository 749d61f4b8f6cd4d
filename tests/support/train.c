/* An independent solution of the trains in train.py: the classical Runge-Kutta method at a short, even step.
 * A step in which a clutch or a flank changes its state is halved until that moment is found. */
#include <math.h>
#include <string.h>

enum { SHAFT, MESH, CLUTCH, MOST = 32 };
typedef struct { double inertia, speed, drag; } Body;
typedef struct { double kind, a, b, ratio, stiffness, damping, half_gap, sharpness, limit, holding, twist; } Link;
typedef struct { double speed[MOST], twist[MOST]; } State;

static const Body *bodies;
static const Link *links;
static const double *applied;
static int body_count, link_count, modes[MOST];
static double torques[MOST], to_hold[MOST];

static double slip_of(const Link *link, const State *y) {
    return y->speed[(int)link->a] - link->ratio * y->speed[(int)link->b];
}

static double elastic(const Link *link, double x, double rate) {
    double near = x - link->half_gap, far = x + link->half_gap, s = link->sharpness, k = link->stiffness;
    if (link->kind == SHAFT && !link->half_gap) return k * x + link->damping * rate;
    if (link->kind == SHAFT) {
        double spring = k * (near > 0 ? near : far < 0 ? far : 0);
        return spring + fmax(-fabs(spring), fmin(fabs(spring), link->damping * rate));
    }
    double one = atan(s * near), other = atan(s * far);
    double slope = 1 + (one + s * near / (1 + s * s * near * near) - other - s * far / (1 + s * s * far * far)) / M_PI;
    return k * (x + (near * one - far * other) / M_PI) + link->damping * slope * rate;
}

/* No two clutches may share a body. */
static void rates(const State *y, State *rate) {
    double net[MOST];
    for (int i = 0; i < body_count; i++) net[i] = applied[i] - bodies[i].drag * y->speed[i];
    for (int clutches = 0; clutches < 2; clutches++)
        for (int i = 0; i < link_count; i++) {
            const Link *link = links + i;
            int a = link->a, b = link->b;
            if ((link->kind == CLUTCH) != clutches) continue;
            rate->twist[i] = slip_of(link, y);
            if (clutches) {
                double ja = bodies[a].inertia, jb = bodies[b].inertia;
                to_hold[i] = (net[a] * jb - net[b] * ja) / (ja + jb);
                torques[i] = modes[i] ? modes[i] * link->limit : to_hold[i];
            } else {
                torques[i] = elastic(link, y->twist[i], rate->twist[i]);
            }
            net[a] -= torques[i];
            net[b] += link->ratio * torques[i];
        }
    for (int i = 0; i < body_count; i++) rate->speed[i] = net[i] / bodies[i].inertia;
}

static void add(State *sum, const State *y, double h, const State *rate) {
    for (int i = 0; i < body_count; i++) sum->speed[i] = y->speed[i] + h * rate->speed[i];
    for (int i = 0; i < link_count; i++) sum->twist[i] = y->twist[i] + h * rate->twist[i];
}

/* After `rates` at `y`. For a flank, the side of the gap that it is on. */
static int mode_due(int i, const State *y) {
    const Link *link = links + i;
    if (link->kind != CLUTCH) return link->half_gap ? (y->twist[i] > link->half_gap) - (y->twist[i] < -link->half_gap) : 0;
    if (modes[i] * slip_of(link, y) > -1e-9 && modes[i]) return modes[i];
    return (to_hold[i] > link->holding) - (to_hold[i] < -link->holding);
}

static void step(State *y, State *rate, double h) {
    State point, k2, k3, k4, end;
    add(&point, y, h / 2, rate), rates(&point, &k2);
    add(&point, y, h / 2, &k2), rates(&point, &k3);
    add(&point, y, h, &k3), rates(&point, &k4);
    add(&end, y, h / 6, rate), add(&end, &end, h / 3, &k2), add(&end, &end, h / 3, &k3), add(&end, &end, h / 6, &k4);
    rates(&end, &k4);
    int changes = 0;
    for (int i = 0; i < link_count; i++) changes |= mode_due(i, &end) != modes[i];
    if (changes && h > 1e-11) {
        step(y, rate, h / 2), step(y, rate, h / 2);
        return;
    }
    for (int i = 0; i < link_count; i++) modes[i] = mode_due(i, &end);
    *y = end, *rate = k4;
    if (changes) rates(y, rate);
}

/* `loads` has the torques on all bodies for each row. Gives each link's torque after each row, and its largest size. */
void solve(int body_count_, const Body *bodies_, int link_count_, const Link *links_, int rows, double interval,
           int steps_per_row, const double *loads, double *results, double *peaks) {
    body_count = body_count_, bodies = bodies_, link_count = link_count_, links = links_;
    State y, rate;
    for (int i = 0; i < body_count; i++) y.speed[i] = bodies[i].speed;
    for (int i = 0; i < link_count; i++) {
        y.twist[i] = links[i].twist;
        modes[i] = links[i].kind == CLUTCH ? (slip_of(links + i, &y) > 0) - (slip_of(links + i, &y) < 0) : 0;
    }
    for (int row = 0; row < rows; row++) {
        applied = loads + row * body_count;
        rates(&y, &rate);
        for (int i = 0; i < link_count; i++) modes[i] = mode_due(i, &y);
        rates(&y, &rate);
        for (int n = 0; n < steps_per_row; n++) {
            for (int i = 0; i < link_count; i++) peaks[i] = fmax(peaks[i], fabs(torques[i]));
            step(&y, &rate, interval / steps_per_row);
        }
        for (int i = 0; i < link_count; i++) peaks[i] = fmax(peaks[i], fabs(torques[i]));
        memcpy(results + row * link_count, torques, link_count * sizeof *torques);
    }
}
