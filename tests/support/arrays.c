/* An FMI 3 FMU with arrays and 64-bit integers: y = k u with k of n rows and 2 columns, and big_out = big_in + offset. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { N, K, U, Y, BIG_IN, OFFSET, BIG_OUT, ODD };
typedef struct { uint64_t n; double k[8], u[2]; int64_t big[2]; } Matrix;

int fmi3Reset(Matrix *p) { *p = (Matrix){3, {1, 2, 3, 4, 5, 6}, {1, 1}}; return 0; }
void *fmi3InstantiateCoSimulation(void) { Matrix *p = malloc(sizeof *p); fmi3Reset(p); return p; }
void fmi3FreeInstance(Matrix *p) { free(p); }
int fmi3SetUInt64(Matrix *p, const unsigned *r, size_t n, const uint64_t *values) { p->n = *values; return 0; }
int fmi3SetInt64(Matrix *p, const unsigned *r, size_t n, const int64_t *values) {
    while (n--) p->big[r[n] - BIG_IN] = values[n];
    return 0;
}
int fmi3GetInt64(Matrix *p, const unsigned *r, size_t n, int64_t *values) {
    int64_t sum = p->big[0] + p->big[1];
    while (n--) values[n] = r[n] == ODD ? sum % 10 : r[n] == BIG_OUT ? sum : p->big[r[n] - BIG_IN];
    return 0;
}
static size_t size_of(Matrix *p, unsigned r) { return r == U ? 2 : r == K ? 2 * p->n : p->n; }
int fmi3SetFloat64(Matrix *p, const unsigned *r, size_t n, const double *values, size_t count) {
    if (n != 1 || count != size_of(p, *r)) return 3;
    memcpy(*r == K ? p->k : p->u, values, count * sizeof *values);
    return 0;
}
int fmi3GetFloat64(Matrix *p, const unsigned *r, size_t n, double *values, size_t count) {
    if (n != 1 || count != size_of(p, *r)) return 3;
    for (size_t i = 0; i < count; i++)
        values[i] = *r == Y ? p->k[2 * i] * p->u[0] + p->k[2 * i + 1] * p->u[1] : (*r == K ? p->k : p->u)[i];
    return 0;
}
