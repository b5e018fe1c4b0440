"""Writing tables, figures and pages into a folder."""

import base64
import json
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import jinja2

from emofactor.report.figures import Plot
from emofactor.report.table import Table
from emofactor.store.workdir import WorkDir
from emofactor.util.drawing import as_files
from emofactor.util.progress import progress_bar
from emofactor.util.workers import Workers


class Files:
    def __init__(self, work: WorkDir) -> None:
        self.work = work
        self.written: list[Path] = []
        self.tables: set[str] = set()  # their names
        self.undrawn: set[str] = set()

    def add(self, name: str, content: str | bytes) -> None:
        self.work.write(name, content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        self.written.append(self.work.root / name)

    def table(self, table: Table) -> Table:
        self.add(f"tables/{table.name}.csv", table.csv())
        self.add(f"tables/{table.name}.tex", table.latex())
        self.tables.add(table.name)
        return table

    def figures(self, plots: list[Plot], nj: int) -> dict[str, list[dict[str, str]]]:
        """By task, as the page shows them."""
        shown = defaultdict(list)
        workers = Workers(min(nj, len(plots)) if sys.platform == "linux" else 1, processes=True)  # never threads
        with closing(workers), progress_bar("figures", len(plots)) as show:
            drawn = workers.map(as_files, [plot.figure for plot in plots])
            for done, (plot, (images, undrawn)) in enumerate(zip(plots, drawn, strict=True), 1):
                self.undrawn |= undrawn
                for kind, image in images.items():
                    self.add(f"figures/{plot.name}.{kind}", image)
                source = "data:image/svg+xml;base64," + base64.b64encode(images["svg"]).decode()
                shown[plot.task].append({"name": plot.name, "caption": plot.caption, "source": source})
                show(done)
        return shown

    def record(self, name: str, content: dict[str, Any]) -> None:
        self.add(name, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")

    def page(self, name: str, template: str, values: dict[str, Any]) -> None:
        """It links the files of the tables that were written before it."""
        loader = jinja2.FileSystemLoader(Path(__file__).parent)
        pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        self.add(name, pages.get_template(template).render(values, written_tables=self.tables))
