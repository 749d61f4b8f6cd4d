"""Tables as people save them and logs as loggers write them: text, workbooks and ASAM MDF."""

from driveline_fmu.io.tables.columns import Column, split_header
from driveline_fmu.io.tables.curves import read_columns, read_curve, read_dyno
from driveline_fmu.io.tables.formats import CellSheet
from driveline_fmu.io.tables.reading import read_table
from driveline_fmu.io.tables.table import Table
from driveline_fmu.io.tables.traces import read_inputs, read_log, read_signals, read_trace, si_unit_of

__all__ = ["CellSheet", "Column", "Table", "read_columns", "read_curve", "read_dyno", "read_inputs"]
__all__ += ["read_log", "read_signals", "read_table", "read_trace", "si_unit_of", "split_header"]
