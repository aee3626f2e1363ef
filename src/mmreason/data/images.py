"""Pictures as people save them, turned into upright RGB."""

import base64
import io
import warnings
from pathlib import Path

from PIL import Image, ImageOps

from mmreason.errors import InputError

MAX_PIXELS = 80_000_000

Picture = Path | bytes | Image.Image


def open_picture(picture: Picture) -> Image.Image:
    """Applies the EXIF rotation, and shows white through transparent parts."""
    name = picture if isinstance(picture, Path) else "given"
    try:
        image = picture if isinstance(picture, Image.Image) else _opened(picture)
        if image.width * image.height > MAX_PIXELS:
            raise OSError(f"it has more than {MAX_PIXELS:,} pixels")
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
            image = image.point(lambda level: level / 257)
        image = image.convert("RGBA")
    except Image.DecompressionBombError:
        raise InputError(f"cannot read the picture {name}: it has more than {MAX_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, ValueError) as error:  # Pillow's for a broken PNG is a SyntaxError
        raise InputError(f"cannot read the picture {name}: {error}") from None
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def _opened(picture: Path | bytes) -> Image.Image:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # our limit is lower
        return Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else picture)


def given_picture(picture: object) -> Path | bytes:
    """A picture as a user passes it: a path, a file's bytes or a PIL image. It is checked at once."""
    if not isinstance(picture, str | Path | bytes | Image.Image):
        raise InputError(f"a picture is a path, bytes or a PIL image, not {type(picture).__name__}")
    source = Path(picture).expanduser() if isinstance(picture, str | Path) else picture
    upright = open_picture(source)
    return png_bytes(upright) if isinstance(source, Image.Image) else source


def letterbox(image: Image.Image, size: int) -> Image.Image:
    """The longer side scaled to `size`, centred on a black square."""
    scale = size / max(image.size)
    scaled = image.resize(
        (max(1, round(image.width * scale)), max(1, round(image.height * scale))), Image.Resampling.BILINEAR
    )
    square = Image.new("RGB", (size, size))
    square.paste(scaled, ((size - scaled.width) // 2, (size - scaled.height) // 2))
    return square


def png_bytes(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def data_url(picture: Picture, size: int = 480) -> str:
    image = open_picture(picture)
    image.thumbnail((size, size))
    return f"data:image/png;base64,{base64.b64encode(png_bytes(image)).decode()}"
