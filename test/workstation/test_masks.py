"""Masks as tools write them. Each layout must give the accuracy of plain ones: 1."""

import json

import numpy as np
import pytest
from kit import refusal, run, save, scene
from PIL import Image
from pycocotools import mask as coco
from station import cones, ids, with_cones, write_bag

from alert_ros import AlertError
from alert_ros.sources.folder import ImageFolder
from alert_ros.sources.labels.label_map import read_label_map
from alert_ros.sources.masks import WithMasks, true_mask, with_masks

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
    "cityscapes as it comes": (
        "leftImg8bit/val",
        "gtFine/val",
        "leftImg8bit/val/ulm/ulm_00{}_leftImg8bit.png",
        {"gtFine/val/ulm/ulm_00{}_gtFine_labelIds.png": lambda m: np.array([7, 8, 11], "u1")[m]},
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
    mask = frame.truth.class_ids(96, 72)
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


@pytest.mark.parametrize(
    "form", [coloured, lambda m: np.dstack([0 * m, 0 * m, m]), lambda m: np.dstack([m] * 3)]
)
def test_a_mask_is_the_same_as_a_message(tmp_path, form):
    bag = write_bag(tmp_path / "bag", {"/i": FRAMES, "/truth": [form(ids(f)) for f in FRAMES]})
    (tmp_path / "map.txt").write_text("road 0 0 0\ncar 128 64 128\nsky 70 130 180")
    labels = ["--label-map", tmp_path / "map.txt"] if form is coloured else []
    assert accuracy(tmp_path, bag, "--truth-topic", "/truth", *labels) == 1


def truths(source, masks, label_map=None):
    (labelled,) = with_masks([ImageFolder(source)], masks, label_map)
    return [true_mask(frame, FRAMES[0]) for frame in labelled]


def test_labelmes_folders_each_number_their_classes_anew(tmp_path):
    for index, names in enumerate([["car", "road"], ["road"]]):
        save(tmp_path / f"{index}_json/img.png", FRAMES[0])
        save(tmp_path / f"{index}_json/label.png", np.full((72, 96), len(names), "u1"))
        (tmp_path / f"{index}_json/label_names.txt").write_text("\n".join(["_background_", *names]))
    assert [mask.max() for mask in truths(tmp_path, tmp_path)] == [2, 2]
    (tmp_path / "labels.txt").write_text("__ignore__\n_background_\nRoad\ncar")
    assert [mask.max() for mask in truths(tmp_path, tmp_path)] == [1, 1]


def test_isaac_sims_colours_go_by_the_json_of_each_mask(tmp_path):
    clear, black, green, red = [0, 0, 0, 0], [0, 0, 0, 255], [33, 243, 3, 255], [240, 4, 9, 255]
    for index, colours in enumerate([(clear, green, red, black), (clear, red, green, black)]):
        save(tmp_path / f"rgb_000{index}.png", FRAMES[0])
        rgba = np.array(colours, "u1")[np.tile(np.arange(96) % 4, (72, 1))]
        Image.fromarray(rgba).save(tmp_path / f"semantic_segmentation_000{index}.png")
        names = ("BACKGROUND", "box", "pallet", "UNLABELLED")
        legend = {str(tuple(colour)): {"class": name} for colour, name in zip(colours, names)}
        (tmp_path / f"semantic_segmentation_labels_000{index}.json").write_text(json.dumps(legend))
    assert [mask[0, :4].tolist() for mask in truths(tmp_path, tmp_path)] == [[0, 1, 2, 255]] * 2


WINDOW = [20, 20, 30, 20, 30, 30, 20, 30]
HOUSE = [10, 10, 50, 10, 50, 40, 10, 40]


def house_and_window(house, window, background=0):
    mask = np.full((72, 96), background)
    mask[10:40, 10:50] = house
    mask[20:30, 20:30] = window
    return mask


def coco_file(path, categories, window=(WINDOW,), file_name="{}.png"):
    """The last two categories are a house and its window. The second image shows nothing."""
    document = {
        "images": [
            {"id": 7 + i, "file_name": file_name.format(i), "width": 96, "height": 72}
            for i in (0, 1)
        ],
        "categories": [dict(zip(("id", "name", "supercategory"), each)) for each in categories],
        "annotations": [
            {"image_id": 7, "category_id": categories[-1][0], "segmentation": window},
            {"image_id": 7, "category_id": categories[-2][0], "segmentation": [HOUSE]},
        ],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return path


@pytest.fixture
def images(tmp_path):
    for index in range(2):
        save(tmp_path / f"images/{index}.png", FRAMES[index])
    return tmp_path / "images"


@pytest.mark.parametrize(
    "categories",
    [
        [(1, "house"), (2, "window")],
        [(0, "house"), (1, "window")],
        [(3, "house"), (90, "window")],
        [(0, "_background_"), (1, "house"), (2, "window")],
        [(0, "house", "none"), (1, "house", "house"), (2, "window", "house")],
    ],
    ids=["from 1", "from 0", "with gaps", "labelme", "roboflow"],
)
def test_coco_categories_are_numbered_from_1(images, categories):
    file = coco_file(images / "_annotations.coco.json", categories)
    for masks in (file, images, images.parent):
        drawn, empty = truths(images, masks)
        assert np.array_equal(drawn, house_and_window(1, 2)) and not empty.any()


@pytest.mark.parametrize("file_name", ["images/{}.png", "..\\data\\{}.png", "/upload/3/{}.jpg"])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_coco_with_runs_and_a_label_map(images, tmp_path, file_name, is_compressed):
    window = {"size": [72, 96], "counts": [20 * 72 + 20, *[10, 62] * 9, 10, 66 * 72 + 42]}
    if is_compressed:
        window = window | {"counts": coco.frPyObjects(window, 72, 96)["counts"].decode()}
    file = coco_file(
        tmp_path / "annotations/a.json", [(1, "house"), (2, "window")], window, file_name
    )
    (tmp_path / "map.txt").write_text("window\nhouse")
    drawn, _ = truths(images, file, tmp_path / "map.txt")
    assert np.array_equal(drawn, house_and_window(1, 0, background=255))


def test_yolo_text_gives_what_coco_does(images, tmp_path):
    lines = [
        " ".join(map(str, [number, *(np.reshape(outline, (-1, 2)) / (96, 72)).ravel()]))
        for number, outline in ((1, WINDOW), (0, HOUSE))
    ]
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/0.txt").write_text("\r\n".join(lines))
    (tmp_path / "labels/1.txt").write_text("")
    for masks in (tmp_path, tmp_path / "labels"):
        drawn, empty = truths(images, masks)
        assert np.array_equal(drawn, house_and_window(1, 2)) and not empty.any()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("0 0.5 0.5 0.2 0.2", "line 1 is a box"),
        ("0 10 10 50 10 50 40", "not from 0 to 1"),
        ("a cat on a mat", "no class with pairs"),
    ],
)
def test_other_text_is_no_mask(images, tmp_path, line, words):
    for index in range(2):
        (images / f"{index}.txt").write_text(line)
    assert words in refusal("check", images, "--masks", images, "--segmenter", "station:ids")


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ([], "no outline"),
        ([[1e12] * 6], "far outside"),
        ({"size": [72, 96], "counts": [5, 10**9]}, "do not fill"),
    ],
)
def test_a_coco_object_that_cannot_be_drawn_spoils_its_mask(images, window, words):
    file = coco_file(images / "a.json", [(1, "house"), (2, "window")], window)
    with pytest.raises(AlertError, match=words):
        truths(images, file)


@pytest.mark.parametrize(
    "text",
    [
        "name,id,r,g,b\nsky 2,5,70,130,180\nroad,1,128,64,128",
        "My classes;;;;\n\nB;G;R;Class ID;Label\n128;64;128;1;road\n180,0;130;70;5;Sky 2\n;;;;",
        "id,name,r,g,b,a\n1,road,128.0,64.0,128.0,255\n5,sky 2,70,130,180,255",
        'Pixel Value, Class, Color\n1, road, #804080\n5, sky 2, "(70, 130, 180)"',
        "# ids first\n1 road 128 64 128\n5,sky 2,70,130,180.0",
        "1 128 64 128\t\troad\n5 70 130 180 sky 2",
    ],
)
def test_a_label_map_is_read_by_its_header(tmp_path, text):
    (tmp_path / "map.csv").write_text(text)
    found = read_label_map(tmp_path / "map.csv", 255)
    assert found.names == {"road": 1, "sky 2": 5}
    assert found.colours == {(128, 64, 128): 1, (70, 130, 180): 5}


def test_a_list_of_names(tmp_path):
    (tmp_path / "map.txt").write_text("__ignore__\n_background_\nlane 2\nvoid\nlabel\ncar, auto\n")
    names = {"__ignore__": 9, "_background_": 0, "lane 2": 1, "void": 9, "label": 3, "car": 4}
    assert read_label_map(tmp_path / "map.txt", 9).names == names


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("name,r,g,b\nroad,128,64,128\ncar,0,,142\nsky,70,130,180", 3),
        ("name,id\nroad,0\ncar,\nsky,2", 3),
        ("road,128,,128\nsky,70,130,180", 1),
        ("road 128 64 128\ncar 0 142\nsky 70 130 180", 2),
        ("road,7,128,64,128\nsky,23,70,130,180", 1),
        ("name,r,g,b\nroad,0.5,0.25,0.5", 2),
        ("name,id,trainId\nroad,7,0", 1),
        ("road 1 2 3\ncar 1 2 3", 2),
    ],
)
def test_a_label_map_that_is_not_plain_is_refused_by_its_line(tmp_path, text, line):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(AlertError, match=f"map.csv, line {line}: "):
        read_label_map(tmp_path / "map.csv", 255)
