"""Tables as people save them and logs as loggers write them: text, workbooks and ASAM MDF."""

from driveline_fmu.io.tables.columns import Column
from driveline_fmu.io.tables.readers import read_dyno, read_log, read_trace
from driveline_fmu.io.tables.table import Table, read_table

__all__ = ["Column", "Table", "read_dyno", "read_log", "read_table", "read_trace"]
