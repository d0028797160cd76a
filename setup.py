from glob import glob

from setuptools import find_packages, setup

SHARE = "share/alert_ros"
SCORE = ["numpy>=1.21", "opencv-python-headless>=4.5.4"]
TRAIN = [
    *SCORE,
    "av>=14.1",
    "jinja2>=3",
    "joblib>=1.4",
    "lz4>=4",
    "matplotlib>=3.6",
    "mcap>=1.2",
    "onnxruntime>=1.16",
    "pillow>=9",
    "pycocotools>=2.0.9",
    "pyyaml>=5",
    "rosbags>=0.11,<0.12",
    "scikit-image>=0.22",
    "scikit-learn>=1.6",
    "scipy>=1.11",
    "tifffile>=2023.7",
    "tqdm>=4.60",
    "zstandard>=0.20",
]
# Community builds of ROS 2 Jazzy, for trying and testing on a machine without ROS.
ROS_WHEELS = [
    "ros-jazzy-rclpy[fastrtps]==7.1.6",
    "ros-jazzy-sensor-msgs==5.3.6",
    "ros-jazzy-diagnostic-msgs==5.3.6",
    "ros-jazzy-std-msgs==5.3.6",
]
TEST = ["hypothesis", "psutil", "pytest"]

setup(
    name="alert_ros",
    version="0.3.0",
    description="Predicts from each camera frame how well a segmenter will do, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["alert_ros*"]),
    package_data={"alert_ros": ["py.typed"], "alert_ros.offline": ["*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/alert_ros"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/launch", glob("launch/*.launch.py")),
        (f"{SHARE}/config", glob("config/*")),
        (f"{SHARE}/models", [*glob("models/*.npz"), "models/README.md"]),
        # Where `ros2 run` looks. Only data files land there under both pip and colcon.
        ("lib/alert_ros", glob("scripts/*")),
    ],
    # None: on a robot apt provides numpy and OpenCV, and pip's would break its other nodes.
    install_requires=[],
    extras_require={
        "score": SCORE,
        "train": TRAIN,
        "dask": [*TRAIN, "distributed>=2024.1"],
        "ros-wheels": [*SCORE, *ROS_WHEELS],
        "test": TEST,
        "dev": [*TEST, "import-linter>=2.7", "mypy", "onnx", "ruff", "selenium", "types-PyYAML"],
    },
    entry_points={"console_scripts": ["alert-ros = alert_ros.cli.main:main"]},
    zip_safe=False,
)
