"""A sortable table that reads its cells from NumPy columns only as they come into view."""

from __future__ import annotations

import csv
import math
import os
import tempfile
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

if TYPE_CHECKING:
    from numpy.typing import NDArray

Columns = Mapping[str, "NDArray[Any]"]
Role = Qt.ItemDataRole

ROWS_AT_ONCE = 256


def decimals_of(column: NDArray[Any]) -> int:
    """One number for the column, so that its points line up."""
    return 2 if column.dtype.kind != "f" or (np.abs(column) >= 10).any() else 4


def cell_text(value: Any, decimals: int) -> str:
    """No digit before the point is rounded away, and only 0 shows as 0."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return f"{value:.2g}" if 0 < abs(value) < 10**-decimals else f"{value:.{decimals}f}"


def write_csv(path: str, columns: Columns) -> None:
    """Whole or not at all, and with every digit."""
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path), prefix=".") as folder:
        staged = os.path.join(folder, "table.csv")
        with open(staged, "w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            # Between the batches, the window's thread gets its turn.
            for first in range(0, _row_count(columns), ROWS_AT_ONCE):
                cells = [_cells(each[first : first + ROWS_AT_ONCE]) for each in columns.values()]
                writer.writerows(zip(*cells, strict=True))
        os.replace(staged, path)


def _cells(values: NDArray[Any]) -> Any:
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), np.array(None), values).tolist()
    return (values.astype(int) if values.dtype.kind == "b" else values).tolist()


def _row_count(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


class ColumnModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.names: list[str] = []
        self.columns: list[NDArray[Any]] = []
        self.decimals: list[int] = []
        self.color_of: Callable[[int], QColor] | None = None
        # The record that each row shows.
        self.order = np.arange(0)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.order)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent and parent.isValid() else len(self.names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        named = orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole
        return self.names[section] if named else None

    def data(self, index: QModelIndex, role: int = 0) -> Any:
        record = self.order[index.row()]
        if role == Role.DisplayRole:
            return cell_text(
                self.columns[index.column()][record].item(), self.decimals[index.column()]
            )
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Role.DecorationRole and index.column() == 0 and self.color_of:
            return self.color_of(int(self.columns[0][record]))
        return None


class Table(QTableView):
    """It speaks of records, the places in the columns, however the rows are sorted."""

    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._model = ColumnModel()
        self._quiet = False
        self.setModel(self._model)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        # Qt's row numbers would be taken for labels.
        rows: Any = self.verticalHeader()
        rows.hide()
        rows.setDefaultSectionSize(self.fontMetrics().height() + 6)
        self._header = QHeaderView(Qt.Orientation.Horizontal)
        self.setHorizontalHeader(self._header)
        self._header.setSectionsClickable(True)
        self._header.setHighlightSections(False)
        self._header.setResizeContentsPrecision(20)
        self._header.setSortIndicatorShown(True)
        self._header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._header.sortIndicatorChanged.connect(self._sort)

    @property
    def record(self) -> int | None:
        rows = self.selectedIndexes()
        return int(self._model.order[rows[0].row()]) if rows else None

    def fill(self, columns: Columns, color_of: Callable[[int], QColor] | None = None) -> None:
        model = self._model
        same_columns = model.names == list(columns)
        model.beginResetModel()
        model.names, model.columns = list(columns), list(columns.values())
        model.order, model.color_of = np.arange(_row_count(columns)), color_of
        model.decimals = list(map(decimals_of, model.columns))
        model.endResetModel()
        if not same_columns:
            self._header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self._sort()
        self.resizeColumnsToContents()

    def select(self, record: int | None) -> None:
        """Without the signal `picked`."""
        if record is None:
            self.clearSelection()
            return
        self._quiet = True
        row = int(np.argmax(self._model.order == record))
        self.selectRow(row)
        self.scrollTo(self._model.index(row, max(self.columnAt(0), 0)))
        self._quiet = False

    def redraw(self) -> None:
        """After values have changed in place."""
        last = self._model.index(len(self._model.order) - 1, len(self._model.names) - 1)
        self._model.dataChanged.emit(self._model.index(0, 0), last)

    def selectionChanged(self, selected: Any, deselected: Any) -> None:
        super().selectionChanged(selected, deselected)
        if not self._quiet and (record := self.record) is not None:
            self.picked.emit(record)

    def _sort(self) -> None:
        model, selected = self._model, self.record
        if not model.columns:
            return
        values = model.columns[self._header.sortIndicatorSection()]
        order = np.argsort(values, kind="stable")
        if self._header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder:
            # Empty cells stay last.
            known = np.count_nonzero(values == values)
            order[:known] = order[:known][::-1].copy()
        model.beginResetModel()
        model.order = order
        model.endResetModel()
        self.select(selected)
