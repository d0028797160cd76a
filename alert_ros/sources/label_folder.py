"""Finds each frame's labels in a folder, whichever tool wrote them."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from alert_ros.core.errors import AlertError, one_line
from alert_ros.sources.folder import find_files, is_image, read_picture
from alert_ros.sources.labels.coco import read_coco
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.labels.legends import legend_file, legend_of, numbering_of
from alert_ros.sources.labels.names import frame_number, pair_masks
from alert_ros.sources.labels.outlines import LabelmeMask, YoloMask
from alert_ros.sources.labels.painted import Legend, MaskWithLegend, PaintedMask
from alert_ros.sources.labels.truth import Numbering, Truth
from alert_ros.sources.source import Source


class LabelFolder:
    """`place` may also be one COCO file. Of several forms, pictures come first and COCO last."""

    def __init__(self, source: Source, place: Path, labels: LabelMap | None, ignore: int) -> None:
        self._source = source
        self._labels = labels
        #: For each frame's name, the file with its labels.
        self.files: dict[str, Path] = {}
        self._from_coco: dict[str, Truth] = {}
        self._legends: dict[str, Legend] = {}
        found = _label_files(place, source)
        self._find_own_files(place, found)
        if not self.files:
            self._find_in_coco(place, [file for file in found if file.suffix == ".json"], ignore)
        if not self.files and not any(map(is_image, found)):
            raise AlertError(f"{place}: holds no masks for {source.path}")
        for name, file in self.files.items():
            if legend := legend_of(file):
                self._legends[name] = legend
        self._numbering = Numbering({})
        if self._legends:
            self._numbering = numbering_of(self._legends.values(), labels, ignore)

    @property
    def protected(self) -> list[Path]:
        files = set(self.files.values())
        return [*files, *filter(None, map(legend_file, files))]

    def truth(self, frame_name: str) -> Truth | None:
        if frame_name in self._from_coco:
            return self._from_coco[frame_name]
        file = self.files.get(frame_name)
        if file is None:
            return None
        if frame_name in self._legends:
            return MaskWithLegend(read_picture(file), self._legends[frame_name], self._numbering)
        if is_image(file):
            return PaintedMask(read_picture(file), self._labels)
        try:
            text = file.read_bytes()
        except OSError as error:
            raise AlertError(f"{file}: {error.strerror or one_line(error)}") from None
        return YoloMask(text) if file.suffix == ".txt" else LabelmeMask(text, self._labels)

    def _find_own_files(self, place: Path, found: Sequence[Path]) -> None:
        pictures = [file for file in found if is_image(file)]
        shapes = [file for file in found if file.suffix == ".json" and file != place]
        texts = [file for file in found if file.suffix == ".txt"]
        # Without a label map, JSON beside pictures is more likely the frames' own metadata.
        for files in (pictures + shapes if self._labels else pictures, shapes, texts):
            pairs = self._paired([file.relative_to(place) for file in files])
            if pairs:
                self.files = {name: place / file for name, file in pairs.items()}
                return

    def _find_in_coco(self, place: Path, files: Sequence[Path], ignore: int) -> None:
        """Its names may start at its own folder, or at one on the labeller's machine."""
        root = place if place.is_dir() else place.parent
        for file in files:
            masks = read_coco(file, self._labels, ignore)
            by_path = {file.parent.relative_to(root) / name: mask for name, mask in masks.items()}
            by_name = {Path(name.name): mask for name, mask in masks.items()}
            pairs = {name: by_path[path] for name, path in self._paired(by_path).items()}
            if not pairs and len(files) == 1 and len(by_name) == len(masks):
                pairs = {name: by_name[path] for name, path in self._paired(by_name).items()}
            if twice := pairs.keys() & self.files:
                other = self.files[min(twice)]
                raise AlertError(f"{file} and {other} label the same frames; give one as --masks")
            self._from_coco |= pairs
            self.files |= dict.fromkeys(pairs, file)

    def _paired(self, masks: Collection[Path]) -> dict[str, Path]:
        """A mask is named as its image, or for a bag or a video by the frame's index."""
        source = self._source
        if not masks:
            return {}
        if source.timed:
            by_kind = sorted(masks, key=lambda mask: mask.suffix.lower() == ".png")
            numbered = ((frame_number(mask), mask) for mask in by_kind)
            return {str(number): mask for number, mask in numbered if number is not None}
        root = source.path if source.path.is_dir() else source.path.parent
        pairs = pair_masks(root, list(map(Path, source.names)), list(masks))
        return {frame.as_posix(): mask for frame, mask in pairs.items()}


def _label_files(place: Path, source: Source) -> list[Path]:
    if not place.is_dir():
        return [place]
    frames = set(map(os.path.realpath, source.files))
    files = find_files(place, lambda file: is_image(file) or file.suffix in (".json", ".txt"))
    return [file for file in files if os.path.realpath(file) not in frames]
