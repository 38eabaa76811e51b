"""The real app in a pseudo-terminal, and enough of a terminal to read its screen."""

import codecs
import os
import re
import sys
import time
from contextlib import suppress

import pexpect
from rich.cells import cell_len

from support.waiting import PATIENCE_SECONDS

_TOKEN = re.compile(
    r"\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\].*?(?:\x07|\x1b\\)|\x1b[^\[\]]|([^\x1b]+)", re.DOTALL
)


class Display:
    """Follows text, cursor moves and screen switches, which is all that the app relies on."""

    def __init__(self, columns, rows):
        self._size, self._unread = (columns, rows), ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._clear()

    @property
    def text(self):
        return "\n".join("".join(row) for row in self._cells)

    def feed(self, data):
        text, position = self._unread + self._decoder.decode(data), 0
        while token := _TOKEN.match(text, position):
            position = token.end()
            if token[3]:
                self._write(token[3])
            elif token[2] == "H":
                row, _, column = token[1].partition(";")
                self._y, self._x = int(row or 1) - 1, int(column or 1) - 1
            elif token[1] == "?1049":
                self._clear()
        self._unread = text[position:]

    def _clear(self):
        self._cells = [[" "] * self._size[0] for _ in range(self._size[1])]
        self._x = self._y = 0

    def _write(self, text):
        for character in text:
            if character == "\r":
                self._x = 0
            elif character == "\n":
                self._y = min(self._y + 1, self._size[1] - 1)
            elif self._x < self._size[0]:
                self._cells[self._y][self._x] = character
                self._x += 1 if character.isascii() else cell_len(character)


class Terminal:
    def __init__(
        self, *arguments, size=(100, 30), command=(sys.executable, "-m", "mindpane"), **options
    ):
        self._display = Display(*size)
        environment = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        words = [*map(str, command), *map(str, arguments)]
        self.child = pexpect.spawn(
            words[0], words[1:], env=environment, dimensions=size[::-1], **options
        )
        self.child.delaybeforesend = None

    @property
    def screen(self):
        return self._display.text

    def send(self, keys):
        self.child.send(keys)

    def read(self, timeout=0.02):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            self._display.feed(self.child.read_nonblocking(1 << 16, timeout))

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain at this screen:\n{self.screen}"
            self.read()

    def sees(self, *texts):
        self.wait(lambda: all(text in self.screen for text in texts))

    def exit_status(self):
        self.wait(lambda: not self.child.isalive())
        self.read()
        return self.child.exitstatus

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)
