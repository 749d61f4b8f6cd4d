/* What an FMI 3.0 description has beside the model's own variables. fmi/export/arrays.py lays that out. */
#ifndef DRIVELINE_FMI3_H
#define DRIVELINE_FMI3_H

#include "fmi3Functions.h"
#include "runtime.h"

enum { TIME_REFERENCE = 0x40000000, FIRST_INDICATOR_REFERENCE };

typedef struct {
    const char *name;
    unsigned reference;
    Type type;
    int length;
    const unsigned *members; /* the references of the parameters that it lists. If NULL, it is a run of a table's cells */
    int table, offset;       /* the place of that table among the model's cells, and of the run in the table */
    unsigned peak;           /* for a table's values, the reference of the parameter that scales them. 0 for an axis */
    double low, high;
} Array;

typedef struct {
    const Array *all;
    int count;
} Arrays;

DECLARED const Arrays model_arrays;

#define STATUS(call) return (fmi3Status)(call)

#endif
