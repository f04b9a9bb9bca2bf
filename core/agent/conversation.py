"""One conversation: its entries in memory, mirrored in its log."""

import os
import time
from pathlib import Path

from workbench.core.agent.entries import FORMAT_VERSION, Charge, Entry, Header, Prompt, Rewound, RootsSet
from workbench.core.agent.logfile import LogFile, find_log
from workbench.core.bus import Bus
from workbench.core.config.locations import state_path
from workbench.core.events import Failed, Spent, Usage
from workbench.core.workspace.roots import Root


class Conversation:
    def __init__(self, conversation_id: str, log: LogFile, bus: Bus) -> None:
        self.id = conversation_id
        self._log, self._bus = log, bus
        # What still counts. Rewound entries stay in the log alone.
        self.entries: list[Entry] = []
        self.charges: list[Spent] = []
        self.roots: tuple[Root, ...] = ()
        self.usage = Usage()
        self.known_cost = 0.0
        self.unpriced = False
        self.last_turn = 0
        self.damaged_lines = 0
        self._held: list[Entry] | None = None
        self._disk_failed = False

    @classmethod
    def new(cls, cwd: Path, bus: Bus, kind: str = "conversations") -> "Conversation":
        name = os.urandom(4).hex()
        name = f"{time.strftime('%Y%m%d')}-{name}" if kind == "conversations" else name
        conversation = cls(name, LogFile(state_path(kind, f"{name}.jsonl")), bus)
        # No file is made until there is a prompt to keep.
        conversation._held = [Header(FORMAT_VERSION, str(cwd), time.time())]
        return conversation

    @classmethod
    def resume(cls, conversation_id: str, bus: Bus) -> "Conversation":
        log = LogFile(find_log(conversation_id))
        conversation = cls(log.path.stem, log, bus)
        entries, conversation.damaged_lines = log.claim()
        for entry in entries:
            conversation._apply(entry)
        return conversation

    @property
    def path(self) -> Path:
        return self._log.path

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost

    def prompts(self) -> list[Prompt]:
        return [entry for entry in self.entries if isinstance(entry, Prompt)]

    def append(self, entry: Entry) -> None:
        self._apply(entry)
        if self._held is None:
            self._write(entry)
        elif isinstance(entry, Prompt):
            # The prompt follows the header, where a list of conversations looks for its title.
            held, self._held = self._held, None
            self.entries = [entry, *self.entries[:-1]]
            for waiting in (held[0], entry, *held[1:]):
                self._write(waiting)
        else:
            self._held.append(entry)

    def _write(self, entry: Entry) -> None:
        try:
            self._log.append(entry)
            self._disk_failed = False
        except OSError as error:
            if not self._disk_failed:
                self._disk_failed = True
                remedy = "It stays in memory, and is saved as soon as that is mended."
                self._bus.publish(Failed(f"The conversation cannot be saved: {error.strerror}. {remedy}"))

    def _apply(self, entry: Entry) -> None:
        match entry:
            case Charge(spent):
                self.charges.append(spent)
                self.usage += spent.usage
                self.known_cost += spent.cost_usd or 0
                self.unpriced |= spent.cost_usd is None
            case RootsSet(roots):
                self.roots = roots
            case Rewound(turn):
                for index, kept in enumerate(self.entries):
                    if isinstance(kept, Prompt) and kept.turn >= turn:
                        del self.entries[index:]
                        break
            case Header():
                pass
            case _:
                self.entries.append(entry)
                if isinstance(entry, Prompt):
                    self.last_turn = max(self.last_turn, entry.turn)

    def close(self) -> None:
        self._log.close()
