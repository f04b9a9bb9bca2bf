"""Following a value back through assignments, arguments and returns to where it was made."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ast_grep_py import SgNode

from workbench.core.errors import WorkbenchError
from workbench.core.recording import wording
from workbench.core.recording.analysis import scopes, statements
from workbench.core.recording.calls import Call, Gap, Step
from workbench.core.recording.reader import Recording
from workbench.core.recording.storage.streams import END, Position, line_at

MOST_HOPS = 30
# The summary of whatever can change in place ends in one of these.
_CLOSERS = (")", "]", "}")


class Hop(NamedTuple):
    call: Call
    line: int
    position: Position
    text: str


class _Binding(NamedTuple):
    call: Call
    step: Step | None
    name: str
    value: str
    remark: str = ""


class _Wanted(NamedTuple):
    """An expression in a call, as it stood just before a position, and its value if known."""

    call: Call
    before: Position
    node: SgNode
    value: str | None


class Trail:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.hops: list[Hop] = []
        # Where the value was made, or why the trail is lost.
        self.ending = ""

    def follow(self, call: Call, name: str, before: Position = END, line: int = 0) -> "Trail":
        before = min(before, self._recording.settle(call))
        if name == "return":
            if call.last is None or call.raised:
                raise WorkbenchError(f"Call #{self._recording.number(call)} returned no value.")
            wanted = self._from_return(call, call.last)
        elif binding := (
            self._binding(call, name, before, None, line or (call.last.line if call.last else 0))
            # It may be a variable of a block that has ended.
            or self._binding(call, name, before, None)
        ):
            wanted = self._from_binding(binding)
        else:
            known = {each for each, _ in call.arguments} | {
                each
                for step in self._recording.earlier(call, before)
                if isinstance(step, Step)
                for each, _ in step.values
            }
            raise WorkbenchError(
                f"No value of `{name}` was recorded by then in "
                f"#{self._recording.number(call)} {call.place.name}. "
                f"It has: {', '.join(sorted(known)[:40]) or 'no variables'}. `return` names its result."
            )
        while wanted is not None:
            if len(self.hops) >= MOST_HOPS:
                self.ending = f"Stopped after {MOST_HOPS} steps. Ask again from the last one."
                break
            wanted = self._from_expression(wanted)
        return self

    def _local(self, call: Call, name: str, before: Position, line: int) -> _Binding | None:
        blocks = scopes.shadowing_blocks(call.place.file, name) if line else []
        elsewhere = [block for block in blocks if line not in block]
        for item in self._recording.earlier(call, before):
            if isinstance(item, Gap):
                self.ending = (
                    f"The trail is lost: the steps that may have set `{name}` were not kept, or are too many."
                )
                return None
            if isinstance(item, Step) and not any(item.line in block for block in elsewhere):
                for bound, value in item.values:
                    if name in bound.split(" = "):
                        return _Binding(call, item, name, value)
        return next(
            (_Binding(call, None, name, value) for each, value in call.arguments if each == name), None
        )

    def _binding(
        self, call: Call, name: str, before: Position, value: str | None, line: int = 0
    ) -> _Binding | None:
        """`line` is where the name is used, if that is known."""
        if "." in name:
            return self._attribute(call, name, before, value)
        own = self._local(call, name, before, line)
        if self.ending:
            return own
        owner, places = scopes.writers(call.place, name)
        if owner is call.place:
            # Another call of this function has a variable of its own.
            places = [place for place in places if place.function is not owner]
            remark, after = "set by an inner function, matched by name", call.position
        else:
            remark, after = "a variable from outside the function, matched by name", 0
        after = max(after, (own.step or call).position + 1 if own else 0)
        return (
            self._latest(call, [place.token for place in places], name, before, value, remark, after) or own
        )

    def _attribute(self, call: Call, name: str, before: Position, value: str | None) -> _Binding | None:
        ending = "." + name.rpartition(".")[2]
        tokens = [
            place.token
            for place in self._recording.places()
            if place.site.kind in ("assign", "inner", "change")
            and any(each.endswith(ending) for each in place.site.names)
        ]
        how = "name and value" if value is not None else "name"
        found = self._latest(
            call, tokens, name, before, value, f"matched by {how}, so it could be another object's"
        )
        same = found and found.call.local == call.local and found.name == name
        root = self._local(call, name.partition(".")[0], before, 0) if same else None
        if found and found.step and root and root.step and root.step.position > found.step.position:
            # Since then, the variable may have been given another object.
            same = root.step.place.site.kind == "change"
        return found._replace(remark="") if found and same else found

    def _latest(
        self,
        call: Call,
        tokens: list[bytes],
        name: str,
        before: Position,
        value: str | None,
        remark: str,
        after: Position = 0,
    ) -> _Binding | None:
        """The last step or call at one of these sites, with that value if it is known."""
        if not tokens:
            return None
        pattern = re.compile(rb"\t(?:%b)\t" % b"|".join(map(re.escape, tokens)))
        last = name.rpartition(".")[2]
        for part, low, high in reversed(call.stream.between(after, before)):
            if self._recording.store.sites_between(part, 0, part.size).isdisjoint(tokens):
                continue
            data = part.read()[:high]
            for found in reversed(list(pattern.finditer(data, low))[-2000:]):
                at = data.rfind(b"\n", 0, found.start())
                line, where = line_at(data, at), part.number << 32 | at
                step = self._recording.parse_step(line, where) if line[:1] == b"s" else None
                entered = self._recording.parse_call(call.stream, line, where) if line[:1] == b"c" else None
                for bound, text in step.values if step else entered.arguments if entered else []:
                    if bound.rpartition(".")[2] == last and value in (None, text):
                        owner = entered or self._recording.header(
                            call.stream, int(line[1 : line.index(b"\t")])
                        )
                        return _Binding(owner, step, bound, text, remark) if owner else None
        return None

    def _hop(self, call: Call, step: Step | None, text: str) -> None:
        self.hops.append(
            Hop(call, step.line if step else call.place.site.line, (step or call).position, text)
        )

    def _from_binding(self, binding: _Binding) -> _Wanted | None:
        call, step, name, value, remark = binding
        aside = f" ({remark})" if remark else ""
        if step is None:
            self._hop(call, None, f"{name} = {value}, as an argument{aside}")
            return self._from_caller(call, name, value)
        site = step.place.site
        self._hop(call, step, f"{wording.source_of(step)}  ⇒ {name} = {value}{aside}")
        if site.kind == "change":
            earlier = self._binding(call, name, step.position, None, site.line)
            if earlier is None:
                self.ending = self.ending or f"The trail is lost: no earlier value of `{name}` was recorded."
            elif len(self.hops) >= MOST_HOPS:
                self.ending = f"Stopped after {MOST_HOPS} steps. Ask again from the last one."
            return self._from_binding(earlier) if earlier and not self.ending else None
        node = statements.given_to(step.place.file, site.line, site.end, name)
        if node is None or step.kind == "h":
            self.ending = "It was bound there."
            return None
        if site.kind == "loop" and (parent := node.parent()) and parent.kind() == "variable_declarator":
            self.ending = f"It is that loop's counter, which began as `{_source(node)}`."
            return None
        if site.kind == "loop":
            return self._from_loop(call, step, node, value)
        is_whole = len(site.names) == 1 and not statements.is_taken_apart(node)
        return _Wanted(call, step.position, node, value if is_whole else None)

    def _from_loop(self, call: Call, step: Step, node: SgNode, value: str) -> _Wanted | None:
        for item in self._recording.earlier(call, step.position):
            if isinstance(item, Call) and step.place.site.line <= item.parent_line <= step.place.site.end:
                last = next(
                    (each for each in self._recording.earlier(item, step.position) if isinstance(each, Step)),
                    None,
                )
                if last is not None and last.place.site.kind == "yield" and last.result == value:
                    return self._from_return(item, last)
                break
        return _Wanted(call, step.position, node, None)

    def _from_caller(self, call: Call, name: str, value: str) -> _Wanted | None:
        caller = self._recording.caller_of(call)
        if caller is None:
            self.ending = (
                "The trail is lost: code that is not recorded, "
                "such as a library or the test runner, made that call."
            )
            return None
        file, parameters = caller.place.file, call.place.site.names[1:]
        node = statements.argument(file, call.parent_line, call.place.name, parameters, name)
        where = f"{file.shown}:{call.parent_line}"
        if node is None:
            self.ending = (
                f"The trail is lost at {where} in #{self._recording.number(caller)} {caller.place.name}: "
                "it is a default, or was passed through a library, another name or a spread."
            )
            return None
        self.hops.append(
            Hop(
                caller,
                call.parent_line,
                call.position,
                f"passes {_source(node)}",
            )
        )
        return _Wanted(caller, call.position, node, value)

    def _from_return(self, call: Call, step: Step) -> _Wanted | None:
        self._hop(call, step, f"{wording.source_of(step)}  ⇒ {wording.effect(step, 300)}")
        node = statements.returned(step.place)
        if node is None:
            self.ending = "It was made there."
        return _Wanted(call, step.position, node, step.result) if node else None

    def _from_expression(self, wanted: _Wanted) -> _Wanted | None:
        call, before, whole, value = wanted
        choices = statements.alternatives(whole)
        for index, node in enumerate(choices):
            if name := statements.chain(node):
                if "." in name and (getter := self._getter(call, before, name, value)) and getter.last:
                    return self._from_return(getter, getter.last)
                binding = self._read(wanted._replace(node=node), name)
                if binding and (len(choices) == 1 or value in (None, binding.value)):
                    if value not in (None, binding.value):
                        if not (binding.value.endswith(_CLOSERS) and str(value).endswith(_CLOSERS)):
                            self.ending = (
                                f"The trail is lost: `{name}` was last recorded as {binding.value}, and was "
                                "then set unrecorded, as by an import or a comprehension."
                            )
                            return None
                        binding = binding._replace(remark="it was changed in place after this")
                    if twin := self._twin(wanted, choices[index + 1 :]):
                        remark = f"`{twin}` had the same value, so it may have come from that instead"
                        binding = binding._replace(remark="; ".join(filter(None, (binding.remark, remark))))
                    return self._from_binding(binding)
                if len(choices) == 1:
                    return self._from_holder(wanted, name)
            elif node.kind() in statements.CALLS and (child := self._child(call, before, node, value)):
                if child.last is not None:
                    return self._from_return(child, child.last)
                self._hop(child, None, "ends with no return")
                self.ending = f"It was made there: {child.result} is what such a function gives."
                return None
            elif node.kind() in statements.SUBSCRIPTS and len(choices) == 1:
                return self._from_item(wanted._replace(node=node))
        return self._made(wanted)

    def _twin(self, wanted: _Wanted, others: list[SgNode]) -> str:
        """Another operand with the same value. Which one an `or` or a conditional took is not kept."""
        for node in others:
            name = statements.chain(node)
            found = self._read(wanted._replace(node=node), name) if name else None
            if (found.value if found else node.text()) == wanted.value:
                return _source(node)
        return ""

    def _from_item(self, wanted: _Wanted) -> _Wanted | None:
        """An item was stored by an earlier step of this call, or else came with what holds it."""
        call, before, node, value = wanted
        if (holder := node.field("value") or node.field("object")) is None:
            return None
        name = statements.chain(holder)
        for step in self._recording.earlier(call, before) if name else ():
            if not isinstance(step, Step) or step.place.site.kind == "change":
                continue
            for bound, text in step.values:
                is_same = statements.spelling(bound) == statements.spelling(node.text())
                if bound.startswith(f"{name}[") and (text == value or (value is None and is_same)):
                    is_sure = is_same and not statements.inputs(node)[1:]
                    remark = "" if is_sure else "matched by value or spelling, so it could be another item"
                    return self._from_binding(_Binding(call, step, bound, text, remark))
            if name in step.place.site.names:
                break
        rest = f"it is an item of `{_source(holder)}`, which the rest is about"
        self.hops.append(Hop(call, statements.lines_of(holder).start, before, rest))
        return _Wanted(call, before, statements.bare(holder), None)

    def _getter(self, call: Call, before: Position, name: str, value: str | None) -> Call | None:
        last = name.rpartition(".")[2]
        named = (
            each for each in self._calls_of_statement(call, before) if each.place.name.endswith(f".{last}")
        )
        return next(
            (each for each in named if len(each.arguments) == 1 and value in (None, each.result)), None
        )

    def _read(self, wanted: _Wanted, name: str) -> _Binding | None:
        """Its statement may also write the name, after it has read it."""
        call, before, node, value = wanted
        start, line = self._statement_start(call, before), statements.lines_of(node).start
        while (found := self._binding(call, name, before, value, line)) and (step := found.step):
            if step.place.function is not call.place or step.position < start:
                break
            write = statements.given_to(call.place.file, step.line, step.place.site.end, name)
            if write and statements.is_stored_before(write, node):
                break
            before = step.position
        return found

    def _statement_start(self, call: Call, before: Position) -> Position:
        """The first of the writes inside the statement that ends at `before`."""
        for item in self._recording.earlier(call, before):
            if isinstance(item, Step) and item.place.site.kind == "inner":
                before = item.position
            elif not isinstance(item, Call):
                break
        return before

    def _from_holder(self, wanted: _Wanted, name: str) -> _Wanted | None:
        """An attribute that no recorded line set came with its object."""
        holder = wanted.node.field("object")
        if holder is not None and not self.ending:
            unset = f"no recorded line set `{name}` so, and the rest is about `{_source(holder)}`"
            self.hops.append(Hop(wanted.call, statements.lines_of(holder).start, wanted.before, unset))
            return wanted._replace(node=statements.bare(holder), value=None)
        self.ending = (
            self.ending or f"The trail is lost: `{name}` was not set by recorded code. It may be an import."
        )
        return None

    def _calls_of_statement(self, call: Call, before: Position) -> Iterator[Call]:
        """Those that the statement which ends at `before` made, latest first."""
        for item in self._recording.earlier(call, before):
            if isinstance(item, Call):
                self._recording.settle(item)
                yield item
            elif isinstance(item, Gap) or item.place.site.kind != "inner":
                return

    def _child(self, call: Call, before: Position, node: SgNode, value: str | None) -> Call | None:
        """The recorded call whose result this call expression gave."""
        called, nested = statements.called_name(node), statements.called_within(node)
        for item in self._calls_of_statement(call, before):
            own_name = item.place.name.rpartition(".")[2]
            is_named = own_name == called
            if own_name in nested and not is_named:
                continue
            if item.result is not None and (
                value == item.result
                if value is not None and item.last
                else is_named and value in (None, item.result)
            ):
                return item
        return None

    def _made(self, wanted: _Wanted) -> _Wanted | None:
        call, before, node, _ = wanted
        inputs: list[_Binding] = []
        start, line = self._statement_start(call, before), statements.lines_of(node).start
        for name in dict.fromkeys(each.partition(".")[0] for each in statements.inputs(node)[:6]):
            self.ending = ""
            inputs += filter(None, [self._binding(call, name, start, None, line)])
        listed = ", ".join(
            f"{each.name} = {wording.short(each.value, 80)}" + (" (matched by name)" if each.remark else "")
            for each in inputs
        )
        calls = islice(self._calls_of_statement(call, before), 3)
        made_by = [wording.headline(self._recording, each, 100) for each in calls]
        self.ending = f"It was made there, by `{_source(node)}`."
        if listed:
            # Code that is not recorded may have changed one since.
            self.ending += f" Last recorded before it: {listed}."
        if made_by:
            self.ending += f" That called {'; '.join(reversed(made_by))}."
        return None


def _source(node: SgNode) -> str:
    return wording.short(" ".join(node.text().split()), 90)


def position_at(recording: Recording, call: Call, line: int | None) -> Position:
    """Just past the last time that the call ran a line."""
    if line is None:
        return END
    recording.fill(call)
    for item in reversed(call.items):
        if isinstance(item, Step) and (
            item.line == line if item.kind == "x" else item.line <= line <= item.place.site.end
        ):
            return item.position + len(item.text.encode()) + len(item.place.token) + len(str(call.local)) + 4
    if line == call.place.site.line:
        return call.position + 1
    ran = ", ".join(map(str, sorted({step.line for step in call.steps})[:40]))
    raise WorkbenchError(
        f"Call #{recording.number(call)} has no recorded step at line {line}. It has steps at: {ran}."
    )
