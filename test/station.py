"""Small data sets, segmenters and bags, made on the spot."""

import cv2
import numpy as np
import onnx
from kit import SECOND, TICK, dimmed, encode, save, scene
from onnx import TensorProto, helper, numpy_helper
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

# The task: three classes of brightness. Dim or damaged frames get them wrong.
CENTRES = np.array([0.25, 0.5, 0.75], np.float32)
IMAGE, INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
ROS2, ROS1 = get_typestore(Stores.ROS2_JAZZY), get_typestore(Stores.ROS1_NOETIC)


def logits(bgr):
    return 60 * (2 * CENTRES * bgr[..., 1:2].astype("f4") / 255 - CENTRES**2)


def ids(bgr):
    return logits(bgr).argmax(axis=2).astype(np.uint8)


def with_cones(seed):
    """A scene with a small foreground."""
    frame = scene(seed, (96, 72)).copy()
    for left, top in np.random.RandomState(seed).randint(0, 60, (3, 2)):
        frame[top : top + 12, left : left + 10] = (0, 90, 255)
    return frame


def cones(bgr):
    return (bgr[..., 2] - bgr[..., 0].astype(int) > 150).astype(np.uint8)


def stripes(bgr):
    """Another segmenter for the same frames."""
    return bgr[..., 2] // 60 % 2


def write_data_set(folder, drives=4, frames=6, first_seed=0, grey=False):
    for index in range(drives * frames):
        clean = scene(first_seed + index, (96, 72))
        clean = clean[..., [1, 1, 1]] if grey else clean
        name = f"drive{index // frames}/{index}.png"
        image = dimmed(clean, 1 - 0.05 * (index % frames))
        save(folder / "images" / name, image[..., 0] if grey else image)
        save(folder / "masks" / name, ids(clean))
    return folder


def write_onnx(path, nhwc=False, size=(96, 72), output="logits", mean=0.0, std=1.0, kind="f4"):
    """The same segmenter in any of the usual forms of export. It reads the green channel."""
    weights = np.zeros((3, 3, 1, 1), "f4")
    weights[:, 1, 0, 0] = 120 * CENTRES * std / (255 if kind == "u1" else 1)
    bias = (120 * CENTRES * mean - 60 * CENTRES**2).astype("f4")
    steps = [("Cast", [], {"to": TensorProto.FLOAT})]
    steps += [("Transpose", [], {"perm": [0, 3, 1, 2]})] * nhwc + [("Conv", ["w", "b"], {})]
    steps += {
        "logits": [("Transpose", [], {"perm": [0, 2, 3, 1]})] * nhwc,
        "probabilities": [("Softmax", [], {"axis": 1})],
        "ids": [("ArgMax", [], {"axis": 1, "keepdims": 0})],
        "labels": [("GlobalAveragePool", [], {}), ("Flatten", [], {})],
    }[output]
    nodes = [
        helper.make_node(operator, [f"x{index}", *inputs], [f"x{index + 1}"], **attributes)
        for index, (operator, inputs, attributes) in enumerate(steps)
    ]
    sides = list(size[::-1]) if size else ["height", "width"]
    shape = ["batch", *sides, 3] if nhwc else [1, 3, *sides]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    graph = helper.make_graph(
        nodes,
        "segmenter",
        [helper.make_tensor_value_info("x0", element, shape)],
        [helper.make_empty_tensor_value_info(f"x{len(steps)}")],
        [numpy_helper.from_array(weights, "w"), numpy_helper.from_array(bias, "b")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


def drive(count=50, size=(320, 240)):
    """Frames at 25 Hz, in which a blackout and a blur come and go."""
    for index in range(count):
        frame = dimmed(scene(index % 5, size), 1 - 0.02 * (index % 7))
        if index % 25 in range(5, 15):
            frame = dimmed(frame, 0.01 * (1 + index % 3))
        yield cv2.blur(frame, (21, 21)) if index % 25 == 20 else frame


def stamp(index):
    return 100 * SECOND + index * TICK


def header(store, time):
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time, SECOND))
    return store.types["std_msgs/msg/Header"](*[0] * (store is ROS1), stamp, "optical")


def image_message(store, pixels, time):
    raw = encode(pixels, "rgb8") if pixels.ndim == 3 else encode(np.dstack([pixels] * 3), "mono8")
    data = np.frombuffer(raw.data, "u1")
    return store.types[IMAGE](
        header(store, time), raw.height, raw.width, raw.encoding, 0, raw.step, data
    )


def info_message(store, time):
    region = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    matrices = [np.zeros(size) for size in (0, 9, 9, 12)]
    return store.types[INFO](header(store, time), 240, 320, "", *matrices, 0, 0, region)


def write_bag(path, topics, storage="mcap", compression=None, qos=(), first=0, received=stamp):
    """`topics` maps names to lists of pictures, or of None for camera_info, or of strings."""
    ros1 = storage == "ros1"
    store = ROS1 if ros1 else ROS2
    if ros1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(
            path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    serialise, connections = store.serialize_ros1 if ros1 else store.serialize_cdr, {}
    with writer:
        for index, row in enumerate(zip(*topics.values()), first):
            for order, (topic, item) in enumerate(zip(topics, row)):
                if isinstance(item, str):
                    message = store.types["std_msgs/msg/String"](item)
                elif item is None:
                    message = info_message(store, stamp(index))
                else:
                    message = image_message(store, item, stamp(index))
                if topic not in connections:
                    extra = {} if ros1 else {"offered_qos_profiles": qos}
                    connections[topic] = writer.add_connection(
                        topic, message.__msgtype__, typestore=store, **extra
                    )
                data = serialise(message, message.__msgtype__)
                writer.write(connections[topic], received(index) + 1000 * (1 + order), data)
    return path
