"""Seeded mutation fuzzing: python test/fuzz.py TARGET ROUNDS. Any error but ours ends it."""

import io
import random
import resource
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
from kit import ENCODINGS, ROOT, compress, scene
from station import IMAGE, ROS2, image_message

from alert_ros import AlertError, load_model
from alert_ros.images.compressed import CompressedImage
from alert_ros.images.messages import read_image
from alert_ros.sources.folder import ImageFile
from alert_ros.sources.table import Table

SMALL = scene(0, (24, 16))
TOKENS = [b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\xff", b'"', b"\n", b";", b",", b"%", b"e99", b"\r"]
MODELS = {path: dict(np.load(path)) for path in sorted(ROOT.glob("test/data/format_?.npz"))}


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(min(len(data), rng.choice([64, 700, 10**9])) + 1)
        new = rng.choice([rng.randbytes(1), rng.choice(TOKENS), b""])
        data[start : start + rng.choice([len(new)] * 6 + [0, 9, 10**9])] = new
    return bytes(data)


def images(rng, _):
    suffix = rng.choice([".jpg", ".png", ".bmp", ".tif", ".webp", ".ppm", ""])
    if suffix:
        picture = rng.choice([CompressedImage, ImageFile])(mutate(compress(SMALL, suffix), rng))
    else:
        message = image_message(ROS2, SMALL, 1)
        message.encoding = rng.choice(ENCODINGS)
        picture = read_image(mutate(ROS2.serialize_cdr(message, IMAGE), rng), IMAGE)[1]
    if rng.random() < 0.2:
        assert picture.class_ids().ndim == 2
    else:
        assert picture.thumbnail().shape == (240, 320, 3)


def models(rng, file):
    path, arrays = rng.choice(list(MODELS.items()))
    if rng.random() < 0.3:
        file.write_bytes(mutate(path.read_bytes(), rng))
    else:  # a whole archive, so that the damage gets past its checksums
        name = rng.choice([*arrays, *["metadata"] * 9])
        old = np.atleast_1d(arrays[name])
        bytewise = np.frombuffer(mutate(old.tobytes(), rng), "u1")
        others = [old[:-1], old.T, old[None], old * 0, old.astype(str), old.astype(complex)]
        new = bytewise if old.dtype == "u1" else rng.choice(others)
        np.savez(buffer := io.BytesIO(), **arrays | {name: new})
        file.write_bytes(buffer.getvalue())
    model = load_model(file)
    assert 0 <= model.score(SMALL) <= 1 and model.cause(SMALL)
    assert model.held_out.score[~model.held_out.faulted].ndim == 1


def tables(rng, file):
    file.write_bytes(
        mutate(b"Title\nimage,error,group,base_score\na.png,1.5,x,50%\nb.png,2,y,-1\n", rng)
    )
    table = Table(file)
    assert len(list(table)) == len(table.error) and np.isfinite(table.error).all()


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
    target, accepted = globals()[sys.argv[1]], 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(sys.argv[2])):
            signal.alarm(10)
            try:
                target(random.Random(seed), Path(folder, "input"))
                accepted += 1
            except AlertError:
                pass
            except BaseException:
                print("seed", seed, file=sys.stderr)
                raise
    print(accepted)
