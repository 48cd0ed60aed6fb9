"""Every tuned number of the tracker, with the footage that set it.

Talkers are the GRID clips, joined by tools/visits.py so that one face replaces or crosses another.
Doorways are the two ChokePoint clips. The rest is reasoned, and says so.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tuning:
    # Correlations of a face's patch.
    # Talkers: from one frame to the next a face stayed above 0.96, and another person below 0.91.
    jump: float = 0.92
    # Talkers: with the patch last observed, below which it may have slipped off the face.
    astray: float = 0.5
    # Talkers: likewise, below which a face has changed enough to be observed again.
    named_change: float = 0.88
    drifting_change: float = 0.98
    unnamed_change: float = 0.75

    # Seconds between observations.
    # Talkers: while a name is near, and after a change under a name.
    eager_s: float = 0.03
    changed_s: float = 0.15
    # Doorways: while there is no verdict. A walker's good views last little over a second.
    weighing_s: float = 0.14
    unusable_s: float = 0.25
    # Doorways: for a face that is too small or turned to read, or is already a stranger.
    idle_s: float = 0.5
    # Reasoned: once nothing is in question.
    settled_s: float = 1.5
    # Talkers and doorways: a face that this much weight of good views has not decided, in seconds,
    # is unlikely to be decided by the next.
    patience_s: float = 2.0
    eager_votes: int = 12

    # Whether it is still the same face.
    # Talkers: a view of less weight is too poor to show that the face is, or is not, another's.
    telling_weight: float = 0.5
    # Doorways: two views in a row of one walker agree if both have this much.
    clear_weight: float = 0.8
    # Doorways: across poor views, or at a walk, one person's kept this share of `same_face`.
    far_share: float = 0.6
    walking_widths_per_s: float = 1.0
    # Talkers: the share of a track's appearance that each good view replaces.
    appearance_rate: float = 0.3
    # Talkers: followed boxes that overlap by more than this may have swapped faces.
    touching: float = 0.25
    # Talkers: views that disagree split a track after this long, or after this many.
    doubt_s: float = 0.22
    doubting_views: int = 3
    # Doorways: a name is withheld this long from a face that cannot be read, before a split.
    unreadable_s: float = 1.5
    # Talkers: a track outlives its face by this long, to bridge a hand or a passer-by.
    lost_s: float = 1.0
    # Doorways: or by this long after a poor view, when the face is likely there but hard to find.
    lost_poor_s: float = 2.0
    # Doorways: it may return this many face widths from where its speed would take it, plus this
    # many for each second unseen, and at up to this multiple of its size.
    reach_widths: float = 1.0
    reach_widths_per_s: float = 3.5
    size_change: float = 2.0
    # Doorways: the seconds over which a track's velocity is averaged.
    velocity_s: float = 0.5

    # The vote.
    # Talkers: a vote's weight falls by e in this time.
    memory_s: float = 1.5
    # Reasoned: a vote weighs the time since the last, within these, so a burst is one moment.
    least_span_s: float = 0.04
    most_span_s: float = 0.5
    # Talkers: a verdict needs this many of the latest matches to give it.
    deciding_votes: int = 3
    latest_votes: int = 4
    # Talkers: the mean support from all recent votes that a name needs.
    naming_support: float = 0.8
    # Doorways: `stranger` needs votes over this long, of this much weight in seconds.
    stranger_s: float = 0.55
    stranger_weight_s: float = 0.35
    # Talkers: or over this long in a named face's place, as it may be that person behind a hand.
    after_a_name_s: float = 1.8
    # Talkers: taking a name back needs votes over this long.
    refuting_s: float = 1.0
    # Talkers: a name was right while it lasted if its net support adds up to this many seconds.
    confirmed_s: float = 1.0

    # Scenery.
    # Reasoned: longer than people go without a blink or a sway, and under a minute.
    scenery_s: float = 45.0
    # A framed photo under sensor noise kept 0.995 with an earlier patch. Silent talkers fell below.
    still: float = 0.985
    # Reasoned: a known picture keeps this in other light, and a face in front of it does not.
    same_scenery: float = 0.9


TUNING = Tuning()
