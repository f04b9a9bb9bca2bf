"""What the app's own keys do. A method here is named in the keymap."""

from workbench.app.screen.parts import Parts

# What Shift+Tab goes through. `all` is reached only by name.
CYCLED_MODES = ("ask", "edits", "auto", "plan")


class Actions:
    def __init__(self, app: Parts) -> None:
        self._app = app
        self._quitting = False

    def answer(self) -> None:
        """A dialog that is in the way is cancelled."""
        app = self._app
        if not (requests := app.panes.query("Request")):
            app.say("No request is waiting.")
            return
        for dialog in reversed(app.screen_stack[1:]):
            dialog.dismiss(None)
        app.go_to(requests.first())

    def search_history(self) -> None:
        self._app.attempt(self._app.prompting.search_history())

    def toggle_breakpoint(self) -> None:
        self._app.attempt(self._app.instruments.toggle_breakpoint())

    def toggle_probe(self) -> None:
        self._app.attempt(self._app.instruments.toggle_probe())

    def run_with_points(self) -> None:
        self._app.attempt(self._app.instruments.run())

    def list_points(self) -> None:
        self._app.attempt(self._app.instruments.choose())

    def clear_points(self) -> None:
        self._app.attempt(self._app.instruments.clear())

    def escape(self) -> None:
        app = self._app
        if app.session.busy:
            app.session.interrupt()
        else:
            app.panes.maximise(None)
            app.go_to(app.prompt)

    def cancel(self) -> None:
        app = self._app
        selected = getattr(app.focused, "selected_text", "") or app.screen.get_selected_text()
        if selected := app.chat.take_selection() or selected:
            app.copy_to_clipboard(selected)
            app.screen.clear_selection()
            app.notify("Copied.", timeout=1.5)
        elif app.session.busy:
            app.session.interrupt()
        elif app.prompt.text:
            app.prompt.set_text("")
        elif not app.prompting.interrupt_shell_command():
            app.notify(f"Press {app.keymap.label('quit') or '/quit'} to quit.", timeout=3, markup=False)

    def help(self) -> None:
        from workbench.app.screen.help import show_help

        self._app.attempt(show_help(self._app))

    def palette(self) -> None:
        from workbench.app.screen.help import show_palette

        self._app.attempt(show_palette(self._app))

    def toggle_probes(self) -> None:
        panes = self._app.panes
        if panes.pane_of(self._app.focused) is panes.probes:
            self._app.go_to(self._app.prompt)
        panes.set_shown(panes.probes, not panes.is_shown(panes.probes))

    def toggle_terminal(self) -> None:
        panes = self._app.panes
        panes.set_shown(panes.terminal, not panes.is_shown(panes.terminal))

    def focus_terminal(self) -> None:
        app, terminal = self._app, self._app.terminal
        if app.focused is terminal:
            app.go_to(app.prompt)
            return
        # Nobody wants to type into a command that has ended.
        if terminal.pane and terminal.pane.exit_code is not None:
            shells = [pane for pane in app.bench.panes.all.values() if pane.owner == "user" and pane.alive]
            if shells:
                terminal.show(shells[-1])
            else:
                self.new_shell()
        app.go_to(terminal)

    def new_shell(self) -> None:
        self._app.terminal.await_shell()
        self._app.go_to(self._app.terminal)
        self._app.attempt(self._app.bench.panes.open_shell())

    def next_terminal(self) -> None:
        self._app.panes.set_shown(self._app.terminal, True)
        self._app.terminal.next_tab()

    def focus_editor(self) -> None:
        self._app.editing.toggle_focus()

    def focus_debugger(self) -> None:
        self._app.debugging.toggle_focus()

    def evaluate_at_stop(self) -> None:
        self._app.debugging.act_at_stop("evaluate")

    def hand_over_stop(self) -> None:
        self._app.debugging.act_at_stop("ask")

    def maximise(self) -> None:
        panes = self._app.panes
        panes.maximise(None if panes.maximised else panes.pane_of(self._app.focused))

    def maximise_terminal(self) -> None:
        self._app.go_to(self._app.terminal)
        self._app.panes.maximise(self._app.terminal)

    def divider_left(self) -> None:
        self._app.panes.move_divider(-1, 0)

    def divider_right(self) -> None:
        self._app.panes.move_divider(1, 0)

    def divider_up(self) -> None:
        self._app.panes.move_divider(0, -1)

    def divider_down(self) -> None:
        self._app.panes.move_divider(0, 1)

    def page_up(self) -> None:
        self._app.chat.scroll_lines(2 - self._app.chat.size.height)

    def page_down(self) -> None:
        self._app.chat.scroll_lines(self._app.chat.size.height - 2)

    def toggle_investigate(self) -> None:
        bench = self._app.bench
        bench.change_setting("probes.auto_investigate", not bench.settings.probes.auto_investigate)

    def cycle_approval(self) -> None:
        bench = self._app.bench
        following = dict(zip(CYCLED_MODES, (*CYCLED_MODES[1:], CYCLED_MODES[0]), strict=True))
        bench.change_setting("approval", following.get(bench.settings.approval, "ask"), save=False)

    def external_editor(self) -> None:
        self._app.attempt(self._app.write_prompt_in_editor())

    def quit(self) -> None:
        if not self._quitting:
            self._quitting = True
            self._app.attempt(self._quit())

    async def _quit(self) -> None:
        from workbench.app.commands.tools.probes import offer_cleanup

        app = self._app
        app.session.interrupt()
        try:
            if app.panes.editor and not await app.editing.may_quit():
                return
            if await offer_cleanup(app):
                app.exit()
        except Exception as error:
            app.report(error)
            if await app.confirm("Tidying up failed; the chat says why. Quit anyway?"):
                app.exit()
        finally:
            self._quitting = False
