"""Drawn data in the layout of S1MB's vision-v1, and a model that answers from the pixels."""

import hashlib
import io
import json

import numpy as np
import pyarrow
from PIL import Image
from pyarrow import parquet

from lvwb_tui.exchange import Decided, Generate, LabelDistribution, media_of
from lvwb_tui.media import stored_picture
from lvwb_tui.suites.boxes import Box, box_text
from lvwb_tui.suites.s1mb.catalogue import TASKS
from tests.support.scripted import said

COLOURS = {"red": (220, 20, 20), "green": (20, 160, 20), "blue": (20, 20, 220)}
BENCHMARKS = ("trio-choice", "red-noul", "width-score", "find-box", "generalization-find-box")


def encoded(picture, format="PNG", **options):
    picture.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def drawn(colour, size=(280, 280), box=(0.25, 0.25, 0.75, 0.75)):
    picture = Image.new("RGB", size, "white")
    picture.paste(COLOURS[colour], [round(e * side) for e, side in zip(box, size * 2, strict=True)])
    return encoded(picture)


def case(task, number):
    """Return a case, and its pictures' bytes."""
    names, policy, values = list(COLOURS), "scene-896", {}
    if task == "choice":
        pictures = [drawn(names[(number + place) % 3]) for place in range(3)]
        ask, options = "What colour is the shape in image_2?", {name: name for name in names}
        gold = names[(number + 1) % 3]
    elif task == "noul":
        pictures, policy = [drawn(names[number % 2], (300, 280))], "original"
        ask, options = "The shape is red.", {"true": "red", "false": "not red"}
        gold = "false" if number % 2 else "true"
    elif task == "score":
        right = (0.2, 0.6, 1)[number % 3]
        pictures, policy = [drawn("blue", box=(0, 0.4, right, 0.6))], "detail-1568"
        options = {"short": "short", "middling": "middling", "long": "long"}
        ask, gold = "How long is the bar?", list(options)[number % 3]
        values = {key: level for level, key in enumerate(options)}
    else:
        box = Box(0.1 + 0.1 * (number % 4), 0.2, 0.8, 0.8)
        pictures, ask, options = [drawn("red", (1000, 100), box)], "Find the red shape.", {}
    target = (
        {"kind": "box", "box": box._asdict()}
        if task == "box"
        else {"kind": "hard", "probabilities": {key: float(key == gold) for key in options}}
    )
    blobs = {hashlib.sha256(raw).hexdigest(): raw for raw in pictures}
    images = {
        f"image_{place}": {"path": f"../image-cache/{digest}", "sha256": digest, "policy": policy}
        for place, digest in enumerate(blobs, 1)
    }
    listed = [{"id": k, "description": text, "value": values.get(k)} for k, text in options.items()]
    return {
        "case_id": f"id_{task}{number}",
        "group_id": f"id_group{number}",
        "language": "en",
        "state": {"images": list(images)},
        "questions": [{"id": "id_q", "task": task, "instructions": ask, "options": listed}],
        "targets": {"id_q": target},
        "images": images,
        "provenance": {"input_hash": f"hash{number}"},
    }, blobs


def write_vision(folder, cases=4, spoil=lambda case: None, category="drawn"):
    """Write a subset for each of `BENCHMARKS`, and a shard for each task, Box's last."""
    files, entries, shards = {}, [], {}
    for part in ("data", "assets", "benchmarks", "categories"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for name in BENCHMARKS:
        task, rows = name.rpartition("-")[2], []
        for number in range(cases):
            made, blobs = case(task, number)
            spoil(made)
            rows.append(json.dumps(made))
            shards.setdefault(f"assets/{task}.parquet", {}).update(blobs)
        path = f"data/{name}.parquet"
        parquet.write_table(pyarrow.table({"case_json": rows}), folder / path)
        entry = {"dataset": name, "split": "test", "cases": cases, "data_files": [path]}
        entries.append(entry | {"format": "s1mb-vision-case-v1"})
        files[f"benchmarks/{name}.json"] = {
            "id": name,
            "task": task,
            "dataset": f"datasets/{name}",
            "split": "test",
            "case_count": cases,
            "decision_count": cases,
            "primary_metric": TASKS.get(task, "mean_iou"),
        }
    for path, blobs in shards.items():
        table = pyarrow.table({"sha256": list(blobs), "bytes": list(blobs.values())})
        parquet.write_table(table, folder / path, row_group_size=2)
    files[f"categories/{category}.json"] = {"id": category, "benchmarks": BENCHMARKS}
    files["training-manifest.json"] = {"evaluation": entries}
    files["vision-assets.json"] = {"files": list(shards), "count": sum(map(len, shards.values()))}
    for path, value in files.items():
        (folder / path).write_text(json.dumps(value))
    sums = {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*.*")
    }
    (folder / "checksums.json").write_text(json.dumps(sums))
    return folder


def shape_in(media):
    """Return the colour and the box of whatever is not white."""
    pixels = np.asarray(stored_picture(media))
    rows, columns = np.nonzero(pixels.min(axis=2) < 128)
    colour = list(COLOURS)[pixels[rows, columns].mean(axis=0).argmax()]
    edges = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    sides = (media.width, media.height) * 2
    return colour, Box(*(edge / side for edge, side in zip(edges, sides, strict=True)))


def looking(request):
    """Answer every question rightly, from the pictures alone."""
    shown = media_of(request)
    colour, box = shape_in(shown[len(shown) // 2])
    if isinstance(request, Generate):
        return said(request, box_text(box))
    (ask,) = request.questions
    place = {
        "choice": list(COLOURS).index(colour),
        "noul": colour != "red",
        "score": round((box.right - 0.2) / 0.4),
    }[ask.type]
    shares = tuple(float(at == place) for at in range(len(ask.menu or ask.labels)))
    return Decided((LabelDistribution("", (), shares),), 100, 50.0)
