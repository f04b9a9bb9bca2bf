"""Slash commands on a real session. Only the screen is a stand-in."""

from workbench.app.commands.catalog import built_in


class Screen:
    def __init__(self, session):
        self.session, self.bench = session, session.bench

    async def type(self, line, *answers):
        """What the command said. It must ask exactly as many questions as there are answers.

        A preview takes "enter", None to cancel, or the names of files to switch before Enter.
        """
        self.said, self.shown, self.answers = [], None, list(answers)
        name, _, argument = line[1:].partition(" ")
        await built_in()[name].run(self, argument)
        assert not self.answers
        return "\n".join(self.said)

    def say(self, text, level="info"):
        self.said.append(text)

    def show(self, title, view):
        self.shown = view

    async def choose(self, title, options):
        self.title, self.options, answer = title, options, self.answers.pop(0)
        return answer and next(option.value for option in options if answer in option.label)

    async def dialog(self, screen):
        self.reversal, answer = screen.reversal, self.answers.pop(0)
        items = {self.bench.roots.show(item.path): item for item in self.reversal.items}
        for name in answer.split() if answer not in (None, "enter") else ():
            self.reversal.switch([items[name]])
        self.previewed = {name: item.action for name, item in items.items()}
        return answer is not None
