"""`workbench [DIR] [PROMPT]` and `workbench -p PROMPT`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from workbench.app import patches
from workbench.app.cli import SUBCOMMANDS
from workbench.core.errors import UsageError

if TYPE_CHECKING:
    from workbench.core.agent.conversation import Conversation
    from workbench.core.bench import Bench


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"workbench {version('workbench')}")
        parser.exit()


def build_parser() -> argparse.ArgumentParser:
    from workbench.app.cli.flags import add_bench_flags

    parser = argparse.ArgumentParser(
        prog="workbench",
        description="A coding agent that watches programs run instead of guessing.",
        epilog="commands:\n" + "\n".join(f"  {name:<16}{summary}" for name, summary in SUBCOMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-p", "--print", dest="prompt", nargs="?", const="", help="run one turn with no screen")
    add("--output-format", choices=("text", "json", "stream-json"), help="what -p prints (default: text)")
    add("--provider", metavar="NAME", help="the model service, such as anthropic, openai or ollama")
    add("--model", metavar="ID", help="the model to use")
    add_bench_flags(parser)
    add("opening", nargs="?", default="", metavar="PROMPT", help="a prompt to send at once")
    earlier = parser.add_mutually_exclusive_group().add_argument
    earlier(
        "-c", "--continue", dest="latest", action="store_true", help="resume this folder's last conversation"
    )
    earlier("--resume", metavar="ID", nargs="?", const="", help="resume a conversation, or choose one")
    add("--max-steps", type=int, metavar="N", help="pause after this many steps (default: 40)")
    add("--theme", metavar="NAME", help="dark, light, high-contrast or one of your own")
    add("--version", action=_Version, nargs=0, help="print the version")
    return parser


def parse_flags(argv: list[str]) -> argparse.Namespace:
    """A prompt that stands by itself ends up in `prompt` with -p, and else in `opening`."""
    flags = build_parser().parse_intermixed_args(argv)
    first, second = (os.path.isdir(os.path.expanduser(word)) for word in (flags.dir, flags.opening))
    lacks_prompt = flags.prompt == ""
    if not first and (second or (not flags.opening and (lacks_prompt or len(flags.dir.split()) > 1))):
        flags.dir, flags.opening = flags.opening or ".", flags.dir
    elif not first and flags.opening:
        raise UsageError(f"{flags.dir} is not a folder. Put a prompt of several words in quotes.")
    if flags.opening and (flags.prompt or flags.resume == ""):
        other = "-p has a prompt already" if flags.prompt else "--resume has no ID"
        raise UsageError(f"{flags.opening!r} is not a folder, and cannot be a prompt, as {other}.")
    if lacks_prompt:
        flags.prompt = flags.opening
    return flags


def _earlier_conversation(flags: argparse.Namespace, bench: "Bench") -> "Conversation | None":
    if not flags.latest and not flags.resume:
        return None
    from workbench.core.agent.conversation import Conversation
    from workbench.core.agent.logfile import saved_conversations

    wanted = flags.resume
    if flags.latest:
        wanted = next(
            (saved.id for saved in saved_conversations() if str(bench.roots.cwd) in saved.folders), None
        )
        if wanted is None:
            raise UsageError(f"There is no conversation to continue in {bench.roots.cwd}.")
    return Conversation.resume(wanted, bench.bus)


def main(argv: list[str]) -> int:
    patches.pause_collector()
    from workbench.app.cli.flags import build_bench

    flags = parse_flags(argv)
    if flags.prompt is None and flags.output_format:
        raise UsageError("--output-format goes with -p.")
    if flags.prompt is not None and flags.resume == "":
        raise UsageError("With -p, --resume needs an ID. --continue takes the last conversation.")
    bench = build_bench(flags)
    conversation = _earlier_conversation(flags, bench)
    if flags.prompt is not None:
        from workbench.app.cli.headless import run_headless

        patches.defer_unused_sdk_modules()
        return run_headless(bench, conversation, flags.prompt, flags.output_format or "text")
    require_terminal()
    from workbench.app.screen.app import WorkbenchApp
    from workbench.app.screen.lifetime import leave, run_app

    app = WorkbenchApp(bench, conversation, "/resume" if flags.resume == "" else flags.opening)
    code = run_app(app)
    if app.session.conversation.prompts():
        print(f"To go on with this conversation: workbench --resume {app.session.conversation.id}")
    return leave(code)


def require_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The app needs a terminal. Use -p PROMPT to run without one.")
