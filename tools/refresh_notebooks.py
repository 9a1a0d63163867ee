"""Bring the notebooks' exercise cells up to date, run each notebook, and save it with its outputs.

python tools/refresh_notebooks.py [notebooks/04_cos.ipynb ...]
"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from ascendlab import workbook

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = workbook.with_exercises(nbformat.read(path, 4), solved=False)
    client = NotebookClient(notebook, timeout=300, record_timing=False, store_widget_state=False, coalesce_streams=True)
    with tempfile.TemporaryDirectory() as folder, client.setup_kernel(cwd=folder):  # a lesson may write files
        code = [(index, cell) for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
        for count, (index, cell) in enumerate(code, 1):
            # nbval keeps no history either, so a report says "this notebook" in both, and not "In[7]".
            client.execute_cell(cell, index, execution_count=count, store_history=False)
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET_VIEW, None)  # the still picture stays
                if "execution_count" in output:
                    output.execution_count = count
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for each in [Path(name) for name in sys.argv[1:]] or workbook.lessons():
        refresh(each)
        print(each.name)
