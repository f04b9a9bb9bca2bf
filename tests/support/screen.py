from textual import events
from textual.keys import _character_to_key

from tests.support.programs import until


class ScreenDriver:
    """The app as a person meets it: keys in, text on the screen out."""

    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        """As fast as a terminal can deliver them, which the pilot's own `press` is not."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, None)
            self.app.post_message(events.Key(name, character))
        await self.pilot.pause(0)

    async def send(self, text):
        await self.press(*text, "enter")

    async def sees(self, *texts):
        try:
            await until(lambda: all(text in self.text for text in texts))
        except AssertionError:
            raise AssertionError(f"{texts} never showed:\n{self.text}") from None

    async def loses(self, text):
        try:
            await until(lambda: text not in self.text)
        except AssertionError:
            raise AssertionError(f"{text!r} never went:\n{self.text}") from None

    async def click(self, text):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
