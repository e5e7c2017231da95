"""Work on another thread, with its progress, its notices and its errors."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import (
    QHBoxLayout,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from .._notices import collecting

Outcome = TypeVar("Outcome")

# Quicker work shows no bar, which would flicker with each stroke.
PROGRESS_MS = 200
MESSAGE_LINES = 5


class Stopped(Exception):
    pass


class Job:
    """What the two threads share."""

    def __init__(self) -> None:
        self.share = 0.0
        self.stopped = False
        self.notices: list[str] = []

    def progress(self, share: float) -> None:
        self.share = share
        if self.stopped:
            raise Stopped


class Work(QWidget):
    """Runs jobs one at a time. A new one stops those before it, unless they `must_finish`."""

    _ended = Signal(object, object, object)

    def __init__(self, *, must_finish: bool = False) -> None:
        super().__init__()
        self._must_finish = must_finish
        self._thread = ThreadPoolExecutor(1, "isopleth")
        self._jobs: list[Job] = []
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._timer = QTimer(self)
        self._timer.setInterval(PROGRESS_MS)
        self._timer.timeout.connect(self._show_progress)
        if not must_finish:
            # Python waits for the thread before it exits.
            jobs = self._jobs
            self.destroyed.connect(lambda: _stop(jobs))

        self.bar = QProgressBar()
        self.stop_button = QPushButton("Stop")
        self.stop_button.clicked.connect(self._stop_on_request)
        self.messages = QPlainTextEdit()
        self.messages.setReadOnly(True)
        self.messages.setStyleSheet("QPlainTextEdit { border-left: 3px solid #e69f00 }")
        self.messages.setFixedHeight(MESSAGE_LINES * self.fontMetrics().lineSpacing())
        row = QHBoxLayout()
        row.addWidget(self.bar)
        row.addWidget(self.stop_button)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(row)
        column.addWidget(self.messages)
        self._show_progress()
        self.say([])

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def start(
        self, work: Callable[[Job], Outcome], done: Callable[[Outcome], object] | None = None
    ) -> None:
        """`work` runs on the other thread, and then `done` on this one."""
        if not self._must_finish:
            _stop(self._jobs)
        job = Job()
        self._jobs.append(job)
        self._timer.start()

        def run() -> Outcome:
            job.progress(0)
            with collecting(job.notices):
                return work(job)

        def report(future: Future[Outcome]) -> None:
            # Qt's half of this widget may be gone by now.
            with contextlib.suppress(RuntimeError):
                self._ended.emit(job, future, done)

        self._thread.submit(run).add_done_callback(report)

    def stop(self) -> None:
        _stop(self._jobs)
        self._show_progress()

    def say(self, lines: Iterable[str]) -> None:
        text = "\n".join(lines)
        self.messages.setPlainText(text)
        self.messages.setVisible(bool(text))

    def _stop_on_request(self) -> None:
        notices = [notice for job in self._jobs for notice in job.notices]
        self.stop()
        self.say(["Stopped.", *notices])

    def _deliver(self, job: Job, future: Future[Any], done: Callable[[Any], object] | None) -> None:
        if job.stopped:
            return
        self._jobs.remove(job)
        self._show_progress()
        try:
            outcome = future.result()
            self.say(job.notices)
            if done:
                done(outcome)
        except Exception as error:
            if not isinstance(error, ValueError | TypeError | OSError | MemoryError):
                traceback.print_exc()
            self.say([f"Error: {str(error) or type(error).__name__}", *job.notices])

    def _show_progress(self) -> None:
        share = self._jobs[0].share if self._jobs else 0
        # Without a range, the bar only shows that work goes on.
        self.bar.setRange(0, 100 if share else 0)
        self.bar.setValue(round(100 * share))
        self.bar.setVisible(self.busy)
        self.stop_button.setVisible(self.busy and not self._must_finish)
        if not self.busy:
            self._timer.stop()


def _stop(jobs: list[Job]) -> None:
    while jobs:
        jobs.pop().stopped = True
