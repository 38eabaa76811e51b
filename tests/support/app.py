"""Drive the real app without a terminal, and read what is on its screen."""

from contextlib import asynccontextmanager

from mindpane.app import MindpaneApp
from mindpane.panes.sessions.rows import Heading
from support.waiting import until


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        """The text on screen. While a dialog is open, that is the dialog's."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def session_ids(self):
        """The ids of the rows in the Sessions pane, without its headings."""
        items = self.app.panes["sessions"].rows.items
        return [item.id for item in items if not isinstance(item, Heading)]

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.wait(lambda: self.app.typeahead.is_idle or self.app.return_code is not None)

    async def type(self, text):
        await self.press(*text)

    async def enter(self, text):
        """Submit a message or a slash command from the prompt."""
        self.app.prompt.focus()
        await until(lambda: self.app.prompt.has_focus)
        self.app.prompt.value = text
        await self.press("enter")

    async def open(self, name, argument=""):
        """Run a pane's own command, and take the keys to that pane once it has loaded."""
        await self.enter(f"/{name} {argument}".strip())
        await self.wait(lambda: self.app.pane_name == name)
        await self.wait(lambda: all(worker.name != "_open" for worker in self.app.workers))
        await self.press("tab")
        await self.wait(lambda: self.app.pane.has_focus_within)
        return self.app.pane

    async def act(self, key):
        """Press a letter that changes something, once it is on offer, and confirm it."""
        await self.wait(lambda: key in self.app.screen.active_bindings)
        await self.press(key, "ctrl+y")

    async def wait(self, condition):
        try:
            return await until(lambda: self.app._exception or condition())
        except AssertionError:
            raise AssertionError(f"waited in vain at this screen:\n{self.screen}") from None
        finally:
            if self.app._exception:
                raise self.app._exception

    async def sees(self, *texts):
        await self.wait(lambda: all(text in self.screen for text in texts))

    async def stops_seeing(self, text):
        await self.wait(lambda: text not in self.screen)

    async def is_told(self, text):
        """Wait for a notice. Unlike `sees`, this does not depend on where lines wrap."""
        await self.wait(lambda: any(text in notice.text for notice in self.app.notices.notices))


@asynccontextmanager
async def running(store, size=(120, 36)):
    """The app on `store`, once it is watching the files."""
    async with MindpaneApp(store).run_test(size=size) as pilot:
        driver = Driver(pilot)
        await driver.sees("● live")
        yield driver
