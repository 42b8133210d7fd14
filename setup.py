from glob import glob

from setuptools import find_packages, setup

VIDEO = "av>=14.1"  # the first to give each frame its display matrix

setup(
    name="rfseg_ros",
    version="0.2.0",
    description="Semantic segmentation for ROS 2 on one CPU thread",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["rfseg_ros*"]),
    package_data={"rfseg_ros": ["py.typed", "models/*"], "rfseg_ros.ros.harness": ["*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/rfseg_ros"]),
        ("share/rfseg_ros", ["package.xml"]),
        ("share/rfseg_ros/config", glob("config/*")),
        ("share/rfseg_ros/launch", glob("launch/*.launch.py")),
    ],
    # OpenCV is an extra: pip's build over a robot's own would break cv_bridge.
    # numba has an upper bound, as the kernel cache builds on its private classes.
    install_requires=["numba>=0.55,<0.69", "numpy>=1.21", "pillow>=9", "PyYAML>=5.4", "tqdm>=4.60"],
    extras_require={
        "opencv": ["opencv-python-headless>=4.5.4", VIDEO],
        "video": [VIDEO],
        "bags": [
            "mcap>=1.2",
            "rosbags>=0.11.9,<0.12",
        ],  # reading a truncated bag uses its inner parts
        "plots": ["matplotlib>=3.5"],
        "teacher": ["huggingface_hub", "torch>=2.7", "transformers>=4.56"],
        "rivals": ["onnxruntime"],
        "bench": [
            "lightgbm",
            "matplotlib>=3.5",
            "onnxruntime",
            "openvino",
            "scikit-image>=0.26",
            "scikit-learn",
        ],
        "ros-wheels": [
            "ros-kilted-rclpy[fastrtps]",
            "ros-kilted-sensor-msgs",
            "ros-kilted-diagnostic-msgs",
            "ros-kilted-nav-msgs",
            "cv-bridge",
            "opencv-python-headless<5",  # PyPI's cv_bridge has the type numbers of OpenCV 4
            VIDEO,
        ],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            "rfseg = rfseg_ros.cli.main:main",
            "segmentation_node = rfseg_ros.ros.main:segmentation_node",
            "anytime_node = rfseg_ros.ros.main:anytime_node",
            "ground_node = rfseg_ros.ros.main:ground_node",
            "driver_node = rfseg_ros.ros.main:driver_node",
            "replay_node = rfseg_ros.ros.main:replay_node",
        ]
    },
    zip_safe=False,
)
