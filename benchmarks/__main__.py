"""Run benchmarks, and write their tables into docs/. KAVOSH_DATA must name the folder of public data sets."""

import argparse
import importlib
import os

SECTIONS = ("peers", "targets", "jobs", "stores", "algorithms", "offers")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
sections = parser.parse_args().sections or SECTIONS
if "KAVOSH_DATA" not in os.environ or not set(sections) <= set(SECTIONS):
    parser.error(f"set KAVOSH_DATA (see docs/development.md), and choose among {', '.join(SECTIONS)}")
for section in sections:
    importlib.import_module(f"benchmarks.{section}").run()
