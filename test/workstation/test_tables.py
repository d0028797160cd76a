import json

import numpy as np
import pytest
from kit import dimmed, refusal, run, save, scene
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from alert_ros import AlertError, load_model
from alert_ros.sources.table import Table
from alert_ros.training.estimators import AlertClassifier, AlertRegressor, ImageFeatures

LIGHT = np.tile([1, 0.7, 0.5, 0.3, 0.15, 0.05], 8)
IMAGES = [dimmed(scene(index, (96, 72)), light) for index, light in enumerate(LIGHT)]
GROUPS = np.arange(48) // 6


def table(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Table(folder / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "image,accuracy\na/1.png,0.5\na/2.png,0.125\n",
        "\ufeffImage;ACCURACY\r\na\\1.png;0,5\r\n;\r\n\r\na\\2.png;0,125",
        "Results, March\n\n,notes,accuracy, image \n,x,50%,a/1.png\n,,12.5 %,a/2.png,\n",
        'sep=\t\n"image"\tAccuracy (%)\na/1.png\t50\na/2.png\t"12,5"\n',
        'image, accuracy\r"a/1.png","0,5"\rimage,accuracy\ra/2.png, 1.25E-01\r',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    found = table(tmp_path, text)
    assert [frame.name for frame in found] == ["a/1.png", "a/2.png"]
    assert found.accuracy.tolist() == [0.5, 0.125]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("image,accuracy\na,87\n", "line 2: accuracy '87' must be from 0 to 1"),
        ("image,accuracy\na,0,5\n", "line 2: has more cells"),
        ("image,accuracy\na,0.5\nb,\n", "line 3: has no accuracy"),
        ("image,error\na,nan\n", "not a plain number"),
        ("image,error\na,-1\n", "0 or more"),
        ('image,error\na,"1,234"\nb,2.5\n', "thousands"),
        ("image;error\na;1.234\nb;2,5\n", "thousands"),
        ("image,error,accuracy\na,1,1\n", "both"),
        ("image,error,Error\na,1,1\n", "twice"),
        ("file,error\na,1\n", "no header"),
        ("image,error\n", "no rows"),
        ("image,error\né,1\n".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, words):
    with pytest.raises(AlertError, match=words):
        table(tmp_path, text)


@pytest.mark.parametrize(
    ("column", "values", "learner"),
    [
        ("accuracy", LIGHT, "regressor"),
        ("error", 300 / LIGHT**2, "regressor"),
        ("error", 1 * (LIGHT < 0.2), "classifier"),
    ],
)
def test_training_and_evaluating_on_a_table(tmp_path, column, values, learner):
    rows = [f"image,{column},group,base_score"]
    for index, image in enumerate(IMAGES):
        save(tmp_path / f"{index}.png", image)
        rows.append(
            f"{index}.png,{values[index]:.2f},{GROUPS[index]},{LIGHT[index] + index % 5:.2f}"
        )
    path, output = table(tmp_path, "\n".join(rows)).path, tmp_path / "gate.npz"
    summary = run("train", path, "-o", output).out
    assert learner in summary and "gain of base_score" in summary
    model, unseen = load_model(output), scene(99, (96, 72))
    assert model.score(unseen) > max(model.threshold, 0.6) > 0.3 > model.score(dimmed(unseen, 0.05))
    run("evaluate", path, "--model", output, "-o", tmp_path / "r.html")
    gains = json.loads((tmp_path / "r.json").read_text())["quality"]["gain"]
    assert gains["gate"]["value"] > gains["combined"]["value"] > gains["base_score"]["value"] > 0
    assert "also an input" in refusal("train", path, "-o", path)


def test_estimators_work_in_scikit_learn():
    folds = {"cv": GroupKFold(4), "groups": GROUPS}
    on_images = cross_val_score(AlertRegressor(), IMAGES, LIGHT, **folds)
    in_pipeline = cross_val_score(
        make_pipeline(ImageFeatures(), AlertRegressor()), IMAGES, LIGHT, **folds
    )
    assert on_images.min() > 0.8 and np.allclose(on_images, in_pipeline)
    labels = np.where(LIGHT > 0.2, "right", "wrong")
    assert cross_val_score(AlertClassifier(), np.array(IMAGES), labels, **folds).mean() > 0.9
    vectors = np.random.RandomState(0).normal(size=(200, 3))
    assert (
        AlertRegressor().fit(vectors[:150], vectors[:150, 0]).score(vectors[150:], vectors[150:, 0])
        > 0.9
    )
