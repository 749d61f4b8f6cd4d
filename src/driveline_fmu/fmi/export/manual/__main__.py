"""`python -m driveline_fmu.fmi.export.manual docs` rewrites the generated pages and plots in that folder."""

from argparse import ArgumentParser
from pathlib import Path

from driveline_fmu.errors import InputError
from driveline_fmu.files import write_file
from driveline_fmu.fmi.export.manual.pages import docs_files

parser = ArgumentParser(
    "python -m driveline_fmu.fmi.export.manual", description="Write the components' pages and plots."
)
parser.add_argument("folder", type=Path, help="usually docs")
folder = parser.parse_args().folder
try:
    for name, text in docs_files().items():
        print(write_file(folder / name, text))
except InputError as error:
    parser.exit(1, f"{error}\n")
