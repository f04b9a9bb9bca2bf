"""A GTK window of GROUPS boxes, each of N buttons. It runs on the system's Python."""

import sys


def main(groups: int, buttons: int) -> None:
    import gi

    gi.require_version("Gtk", "3.0")
    from gi.repository import Gtk

    window, row = Gtk.Window(title="Crowd"), Gtk.Box()
    for _ in range(groups):
        row.add(box := Gtk.Fixed())
        for _ in range(buttons):
            box.put(Gtk.Button(label="b"), 0, 0)
    window.add(row)
    window.connect("map-event", lambda *_: print("shown", flush=True))
    window.show_all()
    Gtk.main()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
