import pytest
from kit import run
from station import drive, write_bag, write_data_set, write_onnx


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A training set, another to evaluate on, and a segmenter. Read only."""
    folder = tmp_path_factory.mktemp("shop")
    write_data_set(folder / "train")
    write_data_set(folder / "other", drives=6, first_seed=100)
    write_onnx(folder / "segmenter.onnx")
    return folder


@pytest.fixture(scope="session")
def training(shop):
    """The arguments that train on it."""
    images, masks = shop / "train/images", shop / "train/masks"
    return ["train", images, "--segmenter", shop / "segmenter.onnx", "--masks", masks]


@pytest.fixture(scope="session")
def trained(shop, training):
    run(*training, "-o", shop / "gate.npz")
    return shop / "gate.npz"


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bag") / "drive", {"/cam/image_raw": list(drive())})


@pytest.fixture(scope="session", autouse=True)
def few_views():
    """Keeps the trainings in this process short. Those in a process of their own are as shipped."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alert_ros.training.planning.MOST_VIEWS", 8)
        yield
