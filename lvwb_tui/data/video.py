"""Takes evenly spaced frames from a video or an animation."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lvwb_tui.data.media_folder import UnusableMedia
from lvwb_tui.extras import how_to_install
from lvwb_tui.media import MOST_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

FRAMES = 8
MOST_FRAMES = 20_000
_MOST_DECODED_PIXELS = MOST_FRAMES * 1920 * 1080
# FFmpeg would also read a playlist, and open the files and addresses that it names.
_LIMITS = {"format_whitelist": "mov,matroska,avi", "protocol_whitelist": "none"}


def sampled(count: int) -> list[int]:
    """Return the middle frame of each of `FRAMES` equal stretches, or every frame of fewer."""
    return sorted({(2 * step + 1) * count // (2 * FRAMES) for step in range(FRAMES)})


def animation_frames(animation: "Image", what: str) -> Iterator["Image"]:
    from PIL import Image

    count = getattr(animation, "n_frames", 1)
    _check_size(count, animation.width * animation.height, what)
    for number in sampled(count):
        animation.seek(number)
        frame = animation.convert("RGBA")
        yield Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame).convert("RGB")


def video_frames(raw: bytes, what: str) -> Iterator["Image"]:
    try:
        import av
    except ImportError:
        install = how_to_install("video").removesuffix(".")
        raise UnusableMedia(f"its video needs the library PyAV. {install}") from None

    damaged = UnusableMedia(f"{what} is damaged, or is not an MP4, MOV, WebM, MKV or AVI video")
    try:
        with av.open(io.BytesIO(raw), "r", container_options=_LIMITS) as video:
            stream = video.streams.video[0]
            packets = [packet for packet in video.demux(stream) if packet.size]
            count = sum(not packet.is_discard for packet in packets)
            _check_size(count, stream.width * stream.height, what)
            wanted, taken = sampled(count), 0
            frames = (frame for packet in (*packets, None) for frame in stream.decode(packet))
            for number, frame in enumerate(frames):
                if number in wanted:
                    _check_size(count, frame.width * frame.height, what)
                    taken += 1
                    yield frame.to_image().rotate(frame.rotation, expand=True)
    except (av.FFmpegError, IndexError, AttributeError):  # the last two: no stream, or no decoder
        raise damaged from None
    if taken < len(wanted):
        raise damaged


def _check_size(count: int, pixels: int, what: str) -> None:
    if count > MOST_FRAMES or pixels > MOST_PIXELS or count * pixels > _MOST_DECODED_PIXELS:
        raise UnusableMedia(f"{what} is larger than {MOST_FRAMES:,} frames of 1920 x 1080")
