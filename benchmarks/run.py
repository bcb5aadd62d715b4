"""Runs every section of the benchmarks, or those named: python benchmarks/run.py arrays frames."""

import importlib
import sys

MODULES = [
    "least_squares",
    "cores",
    "quantiles",
    "inference",
    "large_files",
    "learning",
    "survey",
    "survey_models",
    "wide",
    "panels",
]

if __name__ == "__main__":
    sections = {s.__name__: s for name in MODULES for s in importlib.import_module(name).SECTIONS}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"There is no section {min(unknown)}. Choose from {', '.join(sections)}.")
    for name in sys.argv[1:] or sections:
        sections[name]()
