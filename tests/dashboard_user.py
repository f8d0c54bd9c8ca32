"""Drives the dashboard as a user does. Every step waits for the work that it started, never for a time."""

import asyncio
from contextlib import asynccontextmanager
from functools import wraps

import perfdb
from perfdb.tui.app import Dashboard


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        for key in keys:
            self.app.simulate_key(key)
            await self.settle()

    async def type(self, text):
        """In place of what is selected, as a paste."""
        field = self.app.focused
        field.replace(text, *field.selection)
        await self.settle()

    async def filter(self, text):
        await self.press("slash")
        await self.type(text)
        await self.press("enter")

    async def choose(self, text):
        await self.type(text)
        await self.press("enter")

    async def click(self, text, times=1):
        y, line = next((y, line) for y, line in enumerate(self.raw_lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)
        await self.settle()

    async def poll(self):
        await self.settle()
        self.app.main.poll()
        await self.settle()

    async def until(self, holds):
        """For a launch, which goes on behind the keys."""
        async with asyncio.timeout(120):
            while not holds():
                await asyncio.sleep(0.02)
                await self.poll()

    async def settle(self):
        """Until three rounds of messages, layout and painting in a row have left nothing to do."""
        quiet = 0
        while quiet < 3 and self.app.is_running:
            await self.pilot._wait_for_screen()
            self.app.screen._on_timer_update()
            busy = [worker for worker in self.app.workers if not worker.is_finished and worker.name != "launch"]
            queued = any(node.message_queue_size for node in (self.app, *self.app.screen.walk_children(with_self=True)))
            quiet = 0 if busy or queued else quiet + 1
            # A worker that is cancelled before it starts never counts as finished.
            while not all(worker.is_finished or worker.is_cancelled for worker in busy):
                await asyncio.sleep(0.005)

    @property
    def raw_lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def lines(self):
        return [" ".join(line.split()) for line in self.raw_lines]

    @property
    def text(self):
        return " ".join(self.lines)

    @property
    def cursor_row(self):
        return [line for line in self.lines if line.startswith("▌")][-1]

    @property
    def notices(self):
        return [notice.message for notice in self.app._notifications]


@asynccontextmanager
async def dashboard(location=None, size=(110, 30), **options):
    with perfdb.open(location) as database:
        async with Dashboard(database, **options).run_test(size=size) as pilot:
            user = User(pilot)
            await user.settle()
            yield user


def driven(test):
    return wraps(test)(lambda **fixtures: asyncio.run(asyncio.wait_for(test(**fixtures), 180)))
