"""File tools, commands, the person's edits, kills, undo and redo, in a seeded random order."""

import asyncio
import random

import pytest

from tests.core.checkpoints.test_writes import killed
from tests.support.files import tree
from workbench.core.agent.entries import Prompt
from workbench.core.checkpoints.versions import versions_of

NAMES = ("a", "b", "c", "d/e", "d/f")
STEPS = 40


class World:
    def __init__(self, ui, tools, project, seed):
        self.ui, self.tools, self.project, self.random = ui, tools, project, random.Random(seed)
        self.checkpoints = ui.bench.writer.checkpoints

    def name(self):
        return self.random.choice(NAMES)

    def line(self):
        return f"line {self.random.getrandbits(60):020}"

    def files(self):
        return {name: state for name, state in tree(self.project).items() if state}

    async def prompt(self):
        conversation = self.ui.session.conversation
        conversation.append(Prompt(conversation.last_turn + 1, self.line()))
        self.checkpoints.begin_turn(conversation.last_turn)

    async def file_tool(self):
        name = self.name()
        if name in self.files():
            old = self.random.choice((self.project / name).read_text().splitlines())
            result = await self.tools.call(
                "replace", {"path": name, "old": old, "new": self.line(), "all": True}
            )
        else:
            result = await self.tools.call("write", {"path": name, "content": f"{self.line()}\n" * 3})
        assert not result.is_error, result.text

    def shell_line(self):
        one, other = self.name(), self.name()
        lines = [f"echo {self.line()} >> {one}", f"echo {self.line()} > {one}", f"mv {one} {other}"]
        lines += [f"rm {one}", f"chmod 755 {one}", f"cp {one} {other}", "rm -r d"]
        return f"mkdir -p d; {self.random.choice(lines)}"

    async def command(self):
        await self.tools.call("run", {"command": self.shell_line()})

    async def person(self):
        (path := self.project / self.name()).parent.mkdir(exist_ok=True)
        lines = path.read_text().splitlines() if path.exists() else []
        lines.insert(self.random.randint(0, len(lines)), self.line())
        path.write_text("".join(f"{line}\n" for line in lines))

    async def kill(self):
        before, writes = self.files(), self.random.random() < 0.5
        work = (
            ("write", self.random.randrange(3), *self.random.sample(NAMES, 3))
            if writes
            else ("run", self.shell_line())
        )
        await asyncio.to_thread(
            killed, self.project, self.checkpoints.store.name, self.checkpoints.turn, *work
        )
        await self.ui.bench.writer.recover()
        assert not writes or self.files() == before

    async def go_back(self, line):
        """Confirms the preview, after switching some of its files."""

        async def dialog(screen):
            for item in screen.reversal.items:
                if self.random.random() < 0.3:
                    screen.reversal.switch([item])
            return True

        self.ui.dialog = dialog
        await self.ui.type(line)
        del self.ui.dialog

    async def undo(self):
        if self.checkpoints.last_turn():
            before = self.files()
            await self.go_back("/undo")
            if self.random.random() < 0.5:
                await self.ui.type("/redo", "enter")
                assert self.files() == before

    async def rewind(self):
        before, entries = self.files(), self.ui.session.conversation.prompts()
        await self.go_back(f"/rewind {self.random.randint(1, len(entries))}")
        if self.random.random() < 0.5:
            await self.ui.type("/redo", "enter")
            assert (self.files(), self.ui.session.conversation.prompts()) == (before, entries)
        await self.prompt()

    async def redo(self):
        if self.checkpoints.history().redoable:
            await self.go_back("/redo")

    def reachable(self):
        """What is on disk, and what `/undo FILE` offers."""
        offered = (each for name in NAMES for each in versions_of(self.checkpoints, self.project / name, str))
        stored = {self.checkpoints.store.load(each.state.digest, "") for each in offered}
        return stored | {data for data, _ in self.files().values()}


@pytest.mark.parametrize("seed", range(6))
async def test_no_content_becomes_unreachable_and_redo_is_exact(ui, project, seed):
    world = World(ui, await ui.session.dispatcher(), project, seed)
    kinds = {
        "prompt": 3,
        "file_tool": 4,
        "command": 5,
        "person": 4,
        "kill": 2,
        "undo": 3,
        "rewind": 1,
        "redo": 2,
    }
    await world.prompt()
    existed = set()
    for kind in world.random.choices(list(kinds), list(kinds.values()), k=STEPS):
        before = {data for data, _ in world.files().values()}
        await getattr(world, kind)()
        # The person may write over their own words. Nothing else may.
        existed |= before if kind != "person" else set()
        existed -= (before - world.reachable()) if kind == "person" else set()
        assert existed <= world.reachable(), kind
    assert len(existed) > 5
