"""Pictures, in a format and size that the model takes."""

from PIL import ExifTags, Image

from workbench.core.errors import WorkbenchError
from workbench.core.reading.images import LONGEST_SIDE, MAX_PIXELS, SENT_BYTES, fitted, image_view
from workbench.core.reading.page import Page
from workbench.core.workspace.textfile import show_size
from workbench.tools.read.content import Content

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
        view = image_view(kind, content.file.read())
    else:
        view = fitted(image)
    note = ", shown scaled down" if large else ""
    return Page(
        f"{content.name}: {kind} image, {size}, {show_size(content.size)}{note}.", size, images=(view,)
    )
