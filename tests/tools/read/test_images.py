import base64
import io

import pytest
from PIL import ExifTags, Image


async def sent(tool):
    result = await tool("read", path="picture")
    assert result.images, result.text
    return Image.open(io.BytesIO(base64.b64decode(result.images[0].data)))


async def test_an_image_of_the_most_pixels_fits_in_the_readers_memory(tool, project):
    Image.new("RGB", (10_000, 10_000)).save(project / "picture", "PNG", compress_level=1)
    assert (await sent(tool)).size == (1568, 1568)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
async def test_an_image_is_turned_upright_and_scaled(tool, project, kind):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (3136, 100)).save(project / "picture", kind, exif=exif)
    assert (await sent(tool)).size == (50, 1568)
