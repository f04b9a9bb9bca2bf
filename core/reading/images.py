"""Scaling and encoding pictures to the size and format that models accept."""

import base64
import contextlib
import io

from PIL import Image, ImageOps

from workbench.core.views import ImageView

MAX_PIXELS = 100_000_000
# The service scales anything larger down to this itself.
LONGEST_SIDE = 1568
SENT_BYTES = 1_000_000


def fitted(image: Image.Image) -> ImageView:
    """Changes `image` where it can, since each copy of a large one takes 400 MB."""
    image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 256)
    grey = image.mode in ("1", "L")
    mode = "RGBA" if image.has_transparency_data else "L" if grey else "RGB"
    if mode != image.mode:
        image = image.convert(mode)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    image.save(saved := io.BytesIO(), "PNG", compress_level=1)
    if saved.tell() <= SENT_BYTES:
        return image_view("PNG", saved.getvalue())
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    flat.save(saved := io.BytesIO(), "JPEG", quality=80)
    return image_view("JPEG", saved.getvalue())


def fitted_base64(data: str) -> ImageView | None:
    """None for what is no picture, or is too large to decode."""
    with contextlib.suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(base64.b64decode(data)), formats=("PNG", "JPEG", "GIF", "WEBP", "BMP"))
        if image.width * image.height <= MAX_PIXELS:
            return fitted(image)
    return None


def image_view(kind: str, data: bytes) -> ImageView:
    return ImageView(f"image/{kind.lower()}", base64.b64encode(data).decode())
