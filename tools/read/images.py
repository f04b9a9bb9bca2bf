"""Pictures, in a format and size that the model takes."""

import base64
import io

from PIL import ExifTags, Image, ImageOps

from workbench.core.errors import WorkbenchError
from workbench.core.reading.page import Page
from workbench.core.views import ImageView
from workbench.core.workspace.textfile import show_size
from workbench.tools.read.content import Content

MAX_PIXELS = 100_000_000
# The service scales anything larger down to this itself.
LONGEST_SIDE = 1568
SENT_BYTES = 1_000_000

_ACCEPTED = ("PNG", "JPEG", "GIF", "WEBP")


def read(content: Content) -> Page:
    if content.suffix not in ("", ":raw"):
        raise WorkbenchError(f"{content.name} is an image, which takes no selector.")
    Image.MAX_IMAGE_PIXELS = None
    image = Image.open(content.file, formats=(*_ACCEPTED, "BMP", "TIFF", "ICO", "AVIF"))
    size, kind = f"{image.width}×{image.height}", image.format or ""
    if image.width * image.height > MAX_PIXELS:
        raise WorkbenchError(f"{content.name} is too large ({size}; the limit is {MAX_PIXELS:,} pixels).")
    large = max(image.size) > LONGEST_SIDE
    plain = (
        not getattr(image, "is_animated", False) and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    )
    if kind in _ACCEPTED and plain and not large and content.size <= SENT_BYTES:
        # The service would refuse a damaged picture, and with it the rest of the conversation.
        image.load()
        content.file.seek(0)
        view = _view(kind, content.file.read())
    else:
        view = fitted(image)
    note = ", shown scaled down" * large
    return Page(
        f"{content.name}: {kind} image, {size}, {show_size(content.size)}{note}.", size, images=(view,)
    )


def fitted(image: Image.Image) -> ImageView:
    image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 256)
    grey = image.mode in ("1", "L")
    image = image.convert("RGBA" if image.has_transparency_data else "L" if grey else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(saved := io.BytesIO(), "PNG", compress_level=1)
    if saved.tell() <= SENT_BYTES:
        return _view("PNG", saved.getvalue())
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    flat.save(saved := io.BytesIO(), "JPEG", quality=80)
    return _view("JPEG", saved.getvalue())


def _view(kind: str, data: bytes) -> ImageView:
    return ImageView(f"image/{kind.lower()}", base64.b64encode(data).decode())
