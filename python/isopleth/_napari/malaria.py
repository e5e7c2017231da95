"""The tab that counts the red cells of a smear, with flags that the user can change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import InfectionCount, malaria
from .source import Source
from .tab import Result, Tab, button, counted
from .work import Job
from .workspace import Workspace

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Of the rings: not flagged, and flagged.
FLAG_COLORS = np.array([[0, 0.45, 0.7, 0.7], [1, 0, 0, 1]])


CELL_COLUMNS = ("stage", "parasite_share", "x", "y", "radius")


class MalariaTab(Tab):
    title = "Malaria"
    roles = ("cells",)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace,
            "Counts the red cells of a stained thin smear, and flags in red those that look "
            "infected. Click a cell to change its flag.\n\nFor research only. It is no diagnosis.",
        )
        self.controls.addWidget(button("Count cells", self._count))
        self.use_rows.insertWidget(0, button("Change the flag of the selected row", self._toggle))

    def draw(self, result: Result) -> None:
        table, source = result.table, result.source
        style = {"face_color": "transparent", "border_width": 0.08}
        places = source.in_layer(self._centers(result))
        layer = self.workspace.put("cells", "points", places, source, **style)
        layer.size, layer.editable = 2 * table["radius"], False
        self._show_flags(result)

    def on_pick(self, record: int) -> None:
        assert self.result
        size = 3 * self.result.table["radius"][record]
        self.ring(self.result, self._centers(self.result)[record], size, go_there=True)

    def on_click(self, result: Result, event: Any) -> None:
        source = result.source
        place = source.pixel_at(self.workspace.in_units_of(source.layer, event.position))
        *sliders, y, x = (round(number) for number in place)
        height, width = result.labels.shape
        within = sliders == list(result.at.values()) and 0 <= y < height and 0 <= x < width
        if within and result.labels[y, x] and len(event.dims_displayed) == 2:
            self.table.select(int(result.labels[y, x]) - 1)
            self._toggle()

    @staticmethod
    def _centers(result: Result) -> NDArray[np.float64]:
        sliders = [np.full(len(result.table["x"]), index) for index in result.at.values()]
        return np.column_stack([*sliders, result.table["y"], result.table["x"]])

    def _count(self) -> None:
        source = self.workspace.source
        assert source
        shown = self.workspace.in_units_of(source.layer, self.workspace.viewer.dims.point)
        nearest = np.clip(source.pixel_at(shown).round(), 0, np.subtract(source.pixel_shape, 1))
        at = dict(zip(source.pixel_axes[:-2], map(int, nearest), strict=False))

        def find(source: Source, job: Job) -> Result:
            smear = malaria(source.load(at), progress=job.progress)
            cells = smear.cells
            table = {"cell": np.arange(1, len(cells) + 1), "flagged": cells.infected.copy()}
            table |= {"score": cells.score, "changed": np.zeros(len(cells), bool)}
            table |= {name: cells[name] for name in CELL_COLUMNS}
            if smear.set_aside:
                job.notices.append(
                    f"Not counted: {counted(smear.white_cells, 'white cell')}, and "
                    f"{counted(smear.set_aside - smear.white_cells, 'piece')} of debris."
                )
            return Result(source, "", smear.labels, table, at=at)

        self.run(find)

    def _toggle(self) -> None:
        if self.result and (record := self.table.record) is not None:
            for name in "flagged", "changed":
                self.result.table[name][record] ^= True
            self.workspace.mark_edited("cells")
            self._show_flags(self.result)
            self.table.redraw()

    def _show_flags(self, result: Result) -> None:
        flagged, changed = result.table["flagged"], int(result.table["changed"].sum())
        layer = self.workspace.layer("cells")
        if len(layer.data) == len(flagged) > 0:
            layer.features = {"flagged": flagged.copy()}
            layer.border_color = FLAG_COLORS[flagged.astype(int)]
        count = InfectionCount(len(flagged), int(flagged.sum()))
        low, high = count.interval
        result.summary = (
            f"{count.infected_count:,} of {counted(count.cell_count, 'cell')} flagged: "
            f"{count.parasitemia:.1%}\n95% interval: {low:.1%} to {high:.1%}"
        ) + f"\n{counted(changed, 'flag')} changed by you" * (changed > 0)
        self.summary.setText(result.summary)
