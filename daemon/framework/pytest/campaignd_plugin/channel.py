"""The pipes between the plugin and its worker."""

import contextlib
import faulthandler
import fcntl
import importlib
import io
import json
import os
import select
import signal
import time
from typing import Any

STACK_DUMP_SIGNAL = signal.SIGRTMIN + 9


def unbuffered(fd: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.FileIO(fd, "w", closefd=False), "utf-8", "backslashreplace", write_through=True)


class Channel:
    """The pipes are opened through /proc, so that they can be opened again after a test closes them.

    Tests may patch os, time and json, so the functions that we need are bound before any test is imported.
    """

    def __init__(self, paths: dict[str, str], marker: str) -> None:
        self._open, self._close, self._fstat, self._dup2 = os.open, os.close, os.fstat, os.dup2
        self._read, self._write, self._getpid, self._exit = os.read, os.write, os.getpid, os._exit
        self._fcntl, self._poll, self._clock = fcntl.fcntl, select.poll, time.clock_gettime
        self._encode, self._decode = json.JSONEncoder(separators=(",", ":")).encode, json.JSONDecoder().decode
        self._paths, self._marker, self._owner = paths, marker.encode(), os.getpid()
        self._unread = b""
        self._readable = self._poll()
        self._fds: dict[str, tuple[int, int]] = {}
        self.repair()

    def exit(self, status: int) -> None:
        self._exit(status)

    def now(self) -> float:
        return self._clock(1)  # CLOCK_MONOTONIC

    def _is_intact(self, name: str) -> bool:
        try:
            fd, inode = self._fds[name]
            return self._fstat(fd).st_ino == inode
        except (KeyError, OSError):
            return False

    def repair(self) -> None:
        """Call this after any code of the project. It reopens pipes that were closed, and ends a stray forked child."""
        if self._getpid() != self._owner:
            self._exit(0)
        for name, path in self._paths.items():
            if self._is_intact(name):
                continue
            low = self._open(path, os.O_RDONLY if name == "orders" else os.O_WRONLY)
            try:
                fd = self._fcntl(low, fcntl.F_DUPFD_CLOEXEC, 200)  # out of the way of the tests' own files
                self._close(low)
            except OSError:
                fd = low
            self._fds[name] = (fd, self._fstat(fd).st_ino)
            if name == "orders":
                self._readable = self._poll()
                self._readable.register(fd, select.POLLIN)
            if name == "stacks":
                self.arm_stack_dumps()

    def arm_stack_dumps(self) -> None:
        fd = self._fds["stacks"][0]
        faulthandler.disable()
        faulthandler.enable(fd, all_threads=True)
        faulthandler.unregister(STACK_DUMP_SIGNAL)
        faulthandler.register(STACK_DUMP_SIGNAL, fd, all_threads=True)

    def catch_crashes(self, library: str, keeper: int) -> None:
        """The catcher must be installed before faulthandler, which then passes fatal signals on to it."""
        faulthandler.disable()
        with contextlib.suppress(ImportError, OSError):
            importlib.import_module("ctypes").CDLL(library).campaign_catch_crashes(keeper)
        self.arm_stack_dumps()

    def restore_output(self) -> None:
        self._dup2(self._fds["output"][0], 1)
        self._dup2(self._fds["output"][0], 2)

    def _write_all(self, name: str, data: bytes) -> None:
        while data:
            try:
                data = data[self._write(self._fds[name][0], data) :]
            except BlockingIOError:  # a test set O_NONBLOCK
                self._fcntl(self._fds[name][0], fcntl.F_SETFL, 0)

    def print(self, text: str) -> None:
        self._write_all("output", text.encode())

    def send(self, kind: str, **fields: object) -> None:
        self._write_all("events", self._encode({"type": kind, **fields}).encode() + b"\n")

    def send_with_output(self, kind: str, **fields: object) -> None:
        """Sends an event, to which the worker attaches all that was printed since the last such event."""
        self._write_all("output", self._marker)
        self.send(kind, **fields)

    def receive_job(self) -> dict[str, Any]:
        """Waits for the first order, which is the job, and leaves any others unread."""
        while b"\n" not in self._unread:
            self._read_orders()
        line, self._unread = self._unread.split(b"\n", 1)
        return dict(self._decode(os.fsdecode(line)))

    def _read_orders(self) -> None:
        data = self._read(self._fds["orders"][0], 1 << 16)
        if not data:
            self._exit(1)
        self._unread += data

    def receive(self, wait: bool) -> list[dict[str, Any]]:
        while self._readable.poll(None if wait and b"\n" not in self._unread else 0):
            self._read_orders()
        *lines, self._unread = self._unread.split(b"\n")
        return [self._decode(line.decode("utf-8", "surrogateescape")) for line in lines]
