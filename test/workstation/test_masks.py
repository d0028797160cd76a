"""Masks as tools write them. Each layout must give the accuracy of plain ones: 1."""

import json

import numpy as np
import pytest
from kit import refusal, run, save, scene
from PIL import Image
from station import cones, ids, with_cones, write_bag

from alert_ros.sources.folder import ImageFolder
from alert_ros.sources.masks import WithMasks

COLOURS = np.array([[0, 0, 0], [128, 64, 128], [70, 130, 180]], "u1")  # RGB
FRAMES = [scene(index, (96, 72)) for index in range(4)]


def coloured(mask):
    return COLOURS[mask][..., ::-1]


def accuracy(tmp_path, *arguments, segmenter="station:ids", frames=4):
    run("evaluate", *arguments, "--segmenter", segmenter, "-j", 1, "-o", tmp_path / "r.html")
    figures = json.loads((tmp_path / "r.json").read_text())
    assert figures["frames"] == figures["quality"]["frames"] == frames
    return figures["quality"]["all"]


# The source, the masks, the frames' names, each annotation's name and form, and a label map.
LAYOUTS = {
    "cityscapes": (
        "leftImg8bit/val",
        "gtFine/val",
        "leftImg8bit/val/ulm/ulm_00{}_leftImg8bit.png",
        {
            "gtFine/val/ulm/ulm_00{}_gtFine_labelTrainIds.png": lambda m: m,
            "gtFine/val/ulm/ulm_00{}_gtFine_labelIds.png": lambda m: m + 7,
            "gtFine/val/ulm/ulm_00{}_gtFine_instanceIds.png": lambda m: m + 9,
            "gtFine/val/ulm/ulm_00{}_gtFine_color.png": coloured,
        },
        {},
    ),
    "roboflow": (
        "train",
        "train",
        "train/a{}_jpg.rf.9f.png",
        {"train/a{}_jpg.rf.9f_mask.png": lambda m: m},
        {},
    ),
    "one root": (".", "masks", "images/{}.png", {"masks/{}.png": lambda m: m}, {}),
    "the root twice": (".", ".", "images/d/{}.png", {"annotations/d/{}.png": lambda m: m}, {}),
    "any name inside": (".", "truth_v2", "{}.png", {"truth_v2/{}.png": lambda m: m}, {}),
    "one drive of many": (
        "images/b",
        "masks",
        "images/b/{}.png",
        {"masks/a/{}.png": lambda m: 2 - m, "masks/b/{}.png": lambda m: m},
        {},
    ),
    "cvat": (
        ".",
        ".",
        "JPEGImages/{}.png",
        {"SegmentationClass/{}.png": coloured, "SegmentationObject/{}.png": lambda m: m * 9},
        {
            "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\n"
            "lane 2:128,64,128::\nsky:70,130,180::\n"
        },
    ),
    "camvid": (
        "train",
        "train_labels",
        "train/{}.png",
        {"train_labels/{}_L.png": coloured},
        {
            "class_dict.csv": "\ufeffname,r,g,b\r\nRoad,0,0,0\r\n"
            "Car, 128, 64, 128\r\nSky,70,130,180\r\n"
        },
    ),
    "own ids": (
        "i",
        "m",
        "i/{}.png",
        {"m/{}.png": coloured},
        {"m/label_colors.txt": "2 sky 70 130 180\n0 road 0 0 0\n1 car 128 64 128"},
    ),
    "labelme": (
        ".",
        ".",
        "{}_json/img.png",
        {"{}_json/label.png": lambda m: m, "{}_json/label_viz.png": coloured},
        {},
    ),
    "carla": (
        "rgb",
        "semantic",
        "rgb/{}.png",
        {"semantic/{}.png": lambda m: np.dstack([0 * m, 0 * m, m])},
        {},
    ),
    "gazebo": (
        ".",
        ".",
        "images/image_000{}.png",
        {
            "labels_maps/labels_000{}.png": lambda m: np.dstack([m] * 3),
            "colored_maps/colored_000{}.png": coloured,
        },
        {},
    ),
    "isaac": (".", ".", "rgb_000{}.png", {"semantic_segmentation_000{}.png": lambda m: m}, {}),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_layouts_of_tools(tmp_path, layout):
    (source, masks, name, annotations, texts), root = layout, tmp_path / "set"
    for index, frame in enumerate(FRAMES):
        save(root / name.format(index), frame)
        for pattern, form in annotations.items():
            save(root / pattern.format(index), form(ids(frame)))
    for file, text in texts.items():
        (root / file).write_text(text, "utf-8")
    assert accuracy(tmp_path, root / source, "--masks", root / masks) == 1
    assert len(run("score", root / source).rows) == 4 or masks == "truth_v2"


def test_labelmes_shapes_beside_their_images(tmp_path):
    save(tmp_path / "a.png", FRAMES[0])
    shapes = [
        {"label": "cone", "shape_type": "rectangle", "points": [[9.8, 20], [0, 0]]},
        {"label": "__ignore__", "shape_type": "polygon", "points": [[50, 50], [60, 50], [60, 60]]},
    ]
    (tmp_path / "a.json").write_text(
        json.dumps({"shapes": shapes, "imageWidth": 96, "imageHeight": 72})
    )
    (tmp_path / "labels.txt").write_text("__ignore__\n_background_\ncone\n")
    (frame,) = WithMasks(ImageFolder(tmp_path), tmp_path, tmp_path / "labels.txt")
    mask = frame.truth.class_ids()
    assert ((mask == 1).sum(), mask[52, 58], mask[70, 90]) == (11 * 21, 255, 0)


def test_a_png_beside_its_jpeg_and_the_same_exif_on_both(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    (tmp_path / "set").mkdir()
    for index, frame in enumerate(FRAMES):
        picture = Image.fromarray(frame[:, :72, ::-1])
        picture.save(tmp_path / f"set/{index}.jpg", quality=100, subsampling=0, exif=exif)
        Image.fromarray(ids(frame[:, :72])).save(tmp_path / f"set/{index}.png", exif=exif)
    assert accuracy(tmp_path, tmp_path / "set", "--masks", tmp_path / "set") > 0.98


def test_black_and_white_masks(tmp_path):
    for index in range(4):
        save(tmp_path / f"i/{index}.png", frame := with_cones(index))
        save(tmp_path / f"m/{index}.png", 255 * cones(frame))
    given = [tmp_path / "i", "--masks", tmp_path / "m", "--ignore", 7]
    assert accuracy(tmp_path, *given, segmenter="station:cones") == 1
    assert "id 255" in refusal(
        "evaluate", *given, "--segmenter", "station:ids", "-o", tmp_path / "r.html"
    )


@pytest.mark.parametrize(
    ("sources", "folders"),
    [(("mon/images", "tue/images"), ("mon", "tue")), (("run.1", "run.2"), ("run.1", "run.2"))],
)
def test_each_source_gets_its_own_masks(tmp_path, sources, folders):
    for source, folder, frames in zip(sources, folders, (FRAMES[:2], FRAMES[2:])):
        for index, frame in enumerate(frames):
            save(tmp_path / source / f"{index}.png", frame)
            save(tmp_path / "masks" / folder / f"{index}.png", ids(frame))
    given = [*(tmp_path / source for source in sources), "--masks", tmp_path / "masks"]
    assert accuracy(tmp_path, *given) == 1


def test_a_mask_that_fits_two_frames_goes_to_neither(tmp_path):
    for day in ("mon", "tue"):
        save(tmp_path / f"all/{day}/images/0.png", FRAMES[0])
    save(tmp_path / "masks/images/0.png", ids(FRAMES[0]))
    rest = ["--masks", tmp_path / "masks", "--segmenter", "station:ids", "-o", tmp_path / "r.html"]
    both = [tmp_path / f"all/{day}/images" for day in ("mon", "tue")]
    assert "could hold the masks of" in refusal("evaluate", *both, *rest)
    assert "is missing" in refusal("evaluate", tmp_path / "all", *rest)


def test_cvats_names_for_the_frames_of_a_recording(tmp_path):
    for index, frame in enumerate(FRAMES):
        save(tmp_path / f"m/SegmentationClass/frame_{index:06}.png", ids(frame))
        save(tmp_path / f"m/SegmentationObject/frame_{index:06}.png", 0 * ids(frame))
    assert (
        accuracy(tmp_path, write_bag(tmp_path / "bag", {"/i": FRAMES}), "--masks", tmp_path / "m")
        == 1
    )
