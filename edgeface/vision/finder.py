"""Finding faces: the detector proposes places, and the mesh checks and measures each."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from edgeface.errors import EdgefaceError
from edgeface.media.frame import Picture
from edgeface.rectangles import Box, Window
from edgeface.vision.detector import DetectorInput, mesh_square_of, unread
from edgeface.vision.landmarks import SAME_FACE_OVERLAP, FaceLandmarks
from edgeface.vision.mesh import measure
from edgeface.vision.networks import Detection
from edgeface.vision.profile import find_profile
from edgeface.vision.tiles import group_tiles, tiles

MAX_FACES = 200

# A new face needs one network to be sure of it, and the mesh is the easier to fool.
_SURE_SCORE = 0.65
_SURE_PRESENCE = 9.9
# Failing that, it gets a close-up this many faces wide. One that the mesh cannot read must have
# this score and width to deserve it: the narrower ones were mostly ears.
_WORTH_CLOSE_UP_SCORE = 0.45
_WORTH_CLOSE_UP_PX = 40
_CLOSE_UP_FACES = 3.5
# If the mesh cannot read the close-up either, it needs this score, or must prove to be a profile.
# Faces in painted masks had it, and many of the things that passed a close-up did not.
_UNREAD_SCORE = 0.6
# Either of these keeps a face that is already being followed.
_STILL_THERE_PRESENCE = 2
_STILL_THERE_SCORE = 0.45
_IN_PLACE_OVERLAP = 0.7
# Read the right way up, faces had a presence of over 20. Inverted they had about 3, and on their
# side up to 16.
_UPRIGHT_PRESENCE, _LEANING_PRESENCE, _TURNED_LEAD = 12, 20, 7
_TURNED_SCORE, _LEANING_RAD = 0.45, 0.3
# The detector takes the eye of a face that fills its view for a face, with a score below this
# and at least this share of the view. It then needs a view this many times as wide.
_PART_SCORE, _PART_SHARE = 0.75, 1 / 3
_STAND_BACK = 1.8
# A masked or turned face that fills a still may show only from further back.
_FAR_BACK = 3
# A proposal with this score from there is reported even if unread, when a nearer view had a hint
# of a face that fills this share of the still.
_PORTRAIT_SCORE, _HINT_SCORE, _PORTRAIT_SHARE = 0.55, 0.4, 0.55
_FILLING_SHARE = 0.75


def find_faces(picture: Picture) -> list[FaceLandmarks]:
    """All the faces of a still, the largest first."""
    whole = Window(0, 0, picture.width, picture.height)
    proposals = [p for tile in tiles(whole) for p in _in_any_light(DetectorInput(picture, tile))]
    if may_be_too_close(proposals, whole) or all(p.score < _SURE_SCORE for p in proposals):
        proposals += stand_back(picture, whole)
    found = confirm(picture, proposals, [])
    found = found or _from_far_back(picture, whole, proposals)
    found += fill_in(picture, whole, found, [])
    if len(found) > MAX_FACES:
        raise EdgefaceError(f"the picture has over {MAX_FACES} faces: cut it into parts")
    return sorted(found, key=lambda landmarks: -landmarks.box.width * landmarks.box.height)


def _from_far_back(picture: Picture, whole: Window, nearer: list[Detection]) -> list[FaceLandmarks]:
    """The last try in a still with no face so far. It is most likely a close portrait."""
    proposals = stand_back(picture, whole, _FAR_BACK)
    least_px = _PORTRAIT_SHARE * min(whole.width, whole.height)
    hints = [p.box for p in nearer if p.score >= _HINT_SCORE and p.box.width > least_px]
    likely = [p for p in proposals if p.score >= _PORTRAIT_SCORE and not is_new(p.box, hints)]
    return confirm(picture, proposals, []) or [*map(unread, likely[:1])]


def _in_any_light(view: DetectorInput) -> list[Detection]:
    return [proposal for gamma in view.gammas() for proposal in view.detect(gamma)]


def stand_back(picture: Picture, area: Window, factor: float = _STAND_BACK) -> list[Detection]:
    """Proposals from a wider view, in which a face that fills the area shows whole."""
    wider = Box(area.left, area.top, area.width, area.height).grown(factor)
    view = DetectorInput.of_box(picture, wider)
    proposals = _in_any_light(view) if view else []
    filling_px = _FILLING_SHARE * min(area.width, area.height)
    # Such a face must be tried before its own parts, whatever they scored.
    return [
        p._replace(score=1) if p.score >= _SURE_SCORE and p.box.width > filling_px else p
        for p in proposals
    ]


def confirm(
    picture: Picture, proposals: Sequence[Detection], known: list[Box]
) -> list[FaceLandmarks]:
    """The faces that these proposals add to the known ones, up to one past MAX_FACES."""
    found: list[FaceLandmarks] = []
    taken = list(known)
    # The surest first: a doubtful one may be a nose taken for a whole face. Profiles come last, so
    # that none takes the place of a face that the mesh can read.
    ranked = sorted(proposals, key=lambda proposal: -proposal.score)
    for check, proposal in itertools.product((_check, _check_profile), ranked):
        if len(taken) <= MAX_FACES and is_new(proposal.box, taken):
            landmarks = check(picture, proposal)
            if landmarks and is_new(landmarks.box, taken):
                found.append(landmarks)
                taken.append(landmarks.box)
    return found


def fill_in(
    picture: Picture, area: Window, found: list[FaceLandmarks], known: list[Box]
) -> list[FaceLandmarks]:
    """If a group was found, the rest of it. The detector misses much of a wall of faces."""
    boxes, more = [each.box for each in found], list[FaceLandmarks]()
    unsearched = group_tiles(area, boxes)
    while due := [tile for tile in unsearched if any(_near(tile, box) for box in boxes)]:
        unsearched = [tile for tile in unsearched if tile not in due]
        proposals = [p for tile in due for p in DetectorInput(picture, tile).detect(1)]
        new = confirm(picture, proposals, known + boxes)
        more, boxes = more + new, boxes + [each.box for each in new]
    return more


def find_again(picture: Picture, expected: FaceLandmarks, *, astray: bool) -> FaceLandmarks | None:
    """A followed face, measured anew. The detector must agree if it may have gone astray.

    Shown half a face, the mesh can settle there and be sure of it.
    """
    if expected.measured and not astray:
        landmarks = measure(picture, expected.square, rough=True)
        in_place = landmarks and landmarks.box.overlap(expected.box) > _IN_PLACE_OVERLAP
        if landmarks and in_place and landmarks.presence >= _STILL_THERE_PRESENCE:
            return landmarks
    closer = _close_up(picture, expected.box, _STILL_THERE_SCORE)
    roll_rad = expected.square.roll_rad
    turned_rad = roll_rad if math.cos(roll_rad) < math.cos(math.pi / 4) else None
    return closer and (_read(picture, closer, turned_rad) or unread(closer))


def _check(picture: Picture, proposal: Detection) -> FaceLandmarks | None:
    landmarks = _read(picture, proposal)
    if proposal.score >= _TURNED_SCORE:
        landmarks = _right_way_up(picture, proposal, landmarks)
    if landmarks and (proposal.score >= _SURE_SCORE or landmarks.presence >= _SURE_PRESENCE):
        return landmarks
    faint = proposal.score < _WORTH_CLOSE_UP_SCORE or proposal.box.width < _WORTH_CLOSE_UP_PX
    if faint and not landmarks:
        return None
    closer = _close_up(picture, proposal.box, _SURE_SCORE)
    if closer is None:
        return None
    read = landmarks or _read(picture, closer)
    return read or (unread(closer) if proposal.score >= _UNREAD_SCORE else None)


def _check_profile(picture: Picture, proposal: Detection) -> FaceLandmarks | None:
    profile = find_profile(picture, proposal)
    return profile and (_read(picture, profile) or unread(profile))


def _right_way_up(
    picture: Picture, proposal: Detection, read: FaceLandmarks | None
) -> FaceLandmarks | None:
    """Both networks take a face on its side for a leaning one, and an inverted for upright."""
    presence = read.presence if read else 0
    lean_rad = (read.square if read else mesh_square_of(proposal)).roll_rad
    sideways = presence < _LEANING_PRESENCE and abs(lean_rad) > _LEANING_RAD
    rolls_rad = [math.copysign(math.pi / 2, lean_rad)] * sideways
    for roll_rad in rolls_rad + [math.pi] * (presence < _UPRIGHT_PRESENCE):
        turned = _read(picture, proposal, roll_rad)
        if turned and turned.presence >= max(presence + _TURNED_LEAD, _UPRIGHT_PRESENCE):
            return turned
    return read


def _read(
    picture: Picture, proposal: Detection, roll_rad: float | None = None
) -> FaceLandmarks | None:
    square = mesh_square_of(proposal)
    if roll_rad is not None:
        square = replace(square, roll_rad=roll_rad)
    landmarks = measure(picture, square)
    return None if landmarks is None or is_new(landmarks.box, [proposal.box]) else landmarks


def _close_up(picture: Picture, box: Box, least_score: float) -> Detection | None:
    view = DetectorInput.of_box(picture, box.grown(_CLOSE_UP_FACES))
    if view is None:
        return None
    proposals = view.detect(view.middle_gamma())
    there = [p for p in proposals if p.score >= least_score and p.box.overlap(box) > 0.4]
    return max(there, key=lambda proposal: proposal.score, default=None)


def may_be_too_close(proposals: Sequence[Detection], area: Window) -> bool:
    wide_px = _PART_SHARE * min(area.width, area.height)
    scores = [proposal.score for proposal in proposals if proposal.box.width > wide_px]
    return bool(scores) and max(scores) < _PART_SCORE


def _near(window: Window, box: Box) -> bool:
    return box.grown(2).within(window) is not None


def is_new(box: Box, taken: list[Box]) -> bool:
    return all(box.overlap(other) <= SAME_FACE_OVERLAP for other in taken)
