"""Keys, mouse and paste as the bytes that xterm would send."""

from workbench.core.terminal.emulation.emulator import Emulator

_APPLICATION_CURSOR, _BRACKETED_PASTE, _SGR_MOUSE = 1, 2004, 1006
_CLICKS, _DRAGS, _ALL_MOTION = 1000, 1002, 1003

_LETTERS = {"up": "A", "down": "B", "right": "C", "left": "D", "home": "H", "end": "F"}
_LETTERS |= {"f1": "P", "f2": "Q", "f3": "R", "f4": "S"}
_TILDES = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6}
_TILDES |= {"f5": 15, "f6": 17, "f7": 18, "f8": 19, "f9": 20, "f10": 21, "f11": 23, "f12": 24}
_NAMED = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
_NAMED |= {"left_square_bracket": "[", "right_square_bracket": "]", "backslash": "\\", "underscore": "_"}
_NAMED |= {"circumflex_accent": "^", "at": "@", "slash": "/", "full_stop": ".", "minus": "-", "comma": ","}
_CONTROLS = {" ": "\0", "/": "\x1f", "-": "\x1f", "\x7f": "\b"}


def encode_key(key: str, character: str | None, emulator: Emulator) -> bytes:
    """`key` is a name such as "ctrl+shift+left"; `character` is what it types, if anything."""
    *held, name = key.split("+") if key != "+" else [key]
    shift, alt, control = "shift" in held, "alt" in held or "meta" in held, "ctrl" in held
    modifiers = 1 + shift + 2 * alt + 4 * control
    if name in _LETTERS:
        if modifiers > 1:
            return f"\x1b[1;{modifiers}{_LETTERS[name]}".encode()
        application = name[0] == "f" or emulator.mode(_APPLICATION_CURSOR)
        return f"\x1b{'O' if application else '['}{_LETTERS[name]}".encode()
    if name in _TILDES:
        return f"\x1b[{_TILDES[name]}{f';{modifiers}' if modifiers > 1 else ''}~".encode()
    if name == "tab" and shift:
        return b"\x1b[Z"
    text = _NAMED.get(name) or (name if len(name) == 1 and (control or not character) else character or "")
    if control and len(text) == 1:
        text = _CONTROLS.get(text) or (chr(ord(text.upper()) & 0x1F) if "@" <= text <= "z" else text)
    elif shift and not character:
        text = text.upper()
    return (("\x1b" if alt and text else "") + text).encode(errors="replace")


def encode_paste(text: str, emulator: Emulator) -> bytes:
    # An escape inside the text could end the bracket early, and the rest would run as typed.
    data = text.replace("\r\n", "\r").replace("\n", "\r").replace("\x1b", "").encode(errors="replace")
    return b"\x1b[200~" + data + b"\x1b[201~" if emulator.mode(_BRACKETED_PASTE) else data


def wants_mouse(emulator: Emulator) -> bool:
    return any(emulator.mode(mode) for mode in (_CLICKS, _DRAGS, _ALL_MOTION))


def encode_mouse(action: str, button: int, x: int, y: int, emulator: Emulator) -> bytes:
    """`action` is press, release or move. Buttons are 0 to 2, 3 for none, 64 and 65 for the wheel."""
    if action == "move":
        if not (emulator.mode(_ALL_MOTION) or (button != 3 and emulator.mode(_DRAGS))):
            return b""
        button += 32
    if emulator.mode(_SGR_MOUSE):
        return f"\x1b[<{button};{x + 1};{y + 1}{'m' if action == 'release' else 'M'}".encode()
    if max(x, y) > 222:
        return b""
    return b"\x1b[M" + bytes((32 + (3 if action == "release" else button), 33 + x, 33 + y))
