"""A GTK window that prints what is done to it. It runs on the system's Python, which has the bindings."""

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import Gdk, Gtk  # noqa: E402


def tell(*words):
    print(*words, flush=True)


window = Gtk.Window(title="Order form", default_width=400)
entry, send, hide = Gtk.Entry(), Gtk.Button(label="Send"), Gtk.Button(label="Hide me")
pad = Gtk.DrawingArea(height_request=300)
pad.add_events(
    Gdk.EventMask.BUTTON_PRESS_MASK | Gdk.EventMask.BUTTON_RELEASE_MASK | Gdk.EventMask.SCROLL_MASK
)
pad.connect("button-press-event", lambda _, at: tell("down", at.button, round(at.x_root), round(at.y_root)))
pad.connect("button-release-event", lambda _, at: tell("up", at.button, round(at.x_root), round(at.y_root)))
pad.connect("scroll-event", lambda _, event: tell("scroll", event.direction.value_nick))
send.connect("clicked", lambda _: tell("sent", entry.get_text()))
hide.connect("clicked", lambda _: (hide.hide(), tell("hidden")))
column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for widget in (pad, entry, send, hide):
    column.add(widget)
window.add(column)
window.connect("map-event", lambda *_: tell("shown"))
window.show_all()
Gtk.main()
