"""Tells masks from frames, and which belongs to which, by the names that tools give them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

# From the best kind of mask to the worst, where a tool writes several.
_MASK_WORDS = (
    r"label_?train_?ids|train_?id|segmentationclass(png)?|label_?ids|masks?|labels?(_maps?)?|annot"
    r"|annotations?|ann_dir|semantic(_?seg(mentation)?)?|segmentations?|seg|gt|ground_?truth|l"
)
_COLOUR_MASK_WORDS = r"gt(fine|coarse)_color|colored_maps?"
_NO_MASK_WORDS = (
    r"instance_?(train)?_?ids|instance_segmentation|polygons|label_viz|segmentationobject\w*"
    r"|segmentationclass(visualization|npy)"
)
_OTHER_WORDS = r"gtfine|gtcoarse|leftimg8bit|jpegimages|images?|imgs?|img_dir|rgb|frames?"


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])({pattern})(?![a-z0-9])")


_RANKS = [_words(each) for each in (r"label_?train_?ids|train_?id", _MASK_WORDS)]
_COLOUR, _NO_MASK = _words(_COLOUR_MASK_WORDS), _words(_NO_MASK_WORDS)
_ANNOTATION = _words(f"{_NO_MASK_WORDS}|{_COLOUR_MASK_WORDS}|{_MASK_WORDS}")
_ANY = _words(f"{_NO_MASK_WORDS}|{_COLOUR_MASK_WORDS}|{_MASK_WORDS}|{_OTHER_WORDS}")


def _core(name: str) -> str:
    """`Aachen_01_gtFine_labelIds` and `Aachen_01_leftImg8bit` are both aachen_01."""
    return "_".join(filter(None, re.split(r"[_\-. ]", _ANY.sub("", name.lower()))))


def plain_folders(parts: Iterable[str]) -> tuple[str, ...]:
    """Without those that only say what they hold, such as images and masks."""
    return tuple(part.removesuffix("annot") for part in parts if not _ANY.fullmatch(part.lower()))


def _holds_masks(folder: str) -> bool:
    name = folder.lower()
    return name != "l" and bool(_ANNOTATION.fullmatch(name) or name.endswith(("annot", "gtfine")))


def without_masks(files: Sequence[Path]) -> list[Path]:
    """Of relative paths: those that are not named as the mask of another, or filed as masks."""
    marked = {file for file in files if _ANNOTATION.search(file.stem.lower())}
    cores = {_core(file.stem) for file in files if file not in marked} if marked else set()
    stems = {file.stem for file in files}

    def is_mask(file: Path) -> bool:
        if any(map(_holds_masks, file.parts[:-1])):
            return True
        return file in marked and (
            _core(file.stem) in cores or (file.stem.endswith("_mask") and file.stem[:-5] in stems)
        )

    frames = [file for file in files if not is_mask(file)]
    return frames or list(files)


def pair_masks(root: Path, frames: Sequence[Path], masks: Sequence[Path]) -> dict[Path, Path]:
    """Paths are relative: those of the frames to `root`, and the masks' to their own folder.

    A mask is named as its frame, apart from a tool's words, and lies in folders of the same names.
    It may lie higher or deeper than its frame, as long as no mask fits two frames in that way.
    """
    by_core = defaultdict(list)
    for mask in sorted(masks, key=_rank):
        if not _NO_MASK.search(mask.as_posix().lower()) or mask.suffix == ".json":
            by_core[_core(mask.stem), plain_folders(mask.parts[:-1])].append(mask)
    pictures = sorted((mask for mask in masks if mask.suffix != ".json"), key=_rank, reverse=True)
    by_name = {mask.with_suffix(""): mask for mask in pictures}
    exact = {f: by_name[f.with_suffix("")] for f in frames if f.with_suffix("") in by_name}
    above, taken = plain_folders(root.absolute().parts), {*exact.values()}
    level, loose = dict[Path, Path](), dict[Path, Path]()
    for frame in (frame for frame in frames if frame not in exact):
        core, own = _core(frame.stem), plain_folders(frame.parts[:-1])
        endings = [own, *((above + own)[start:] for start in range(len(above + own) + 1))]
        for folders in endings:
            if found := by_core.get((core, folders)):
                (level if folders == own else loose)[frame] = found[0]
                break
    claims = Counter([*taken, *level.values(), *loose.values()])
    is_clear = all(claims[mask] == 1 for mask in loose.values())
    return exact | {f: m for f, m in level.items() if claims[m] == 1} | (loose if is_clear else {})


def frame_number(mask: Path) -> int | None:
    """For a mask of a bag or a video, such as 17.png or frame_000017.png."""
    core = _core(mask.stem)
    is_usable = core.isdecimal() and not _NO_MASK.search(mask.as_posix().lower())
    return int(core) if is_usable and not plain_folders(mask.parts[:-1]) else None


def _rank(mask: Path) -> tuple[object, ...]:
    name = mask.as_posix().lower()
    by_words = [not words.search(name) for words in _RANKS]
    return mask.suffix.lower() != ".png", bool(_COLOUR.search(name)), *by_words, name
