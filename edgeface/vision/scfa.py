"""Shadow compensation by Fourier analysis."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field

from edgeface.media.frame import Image
from edgeface.vision.sighting import Floats
from edgeface.vision.statistic import Statistic, StoredStatistic

# Grey levels squared. Far below an 8-bit image's rounding noise; it keeps a flat face finite.
_POWER_FLOOR = 1e-10


class Scfa(BaseModel, frozen=True):
    """Shadow distorts a spectrum's magnitude and spares its phase, so only the former is mended."""

    kind: Literal["scfa"] = "scfa"
    # The mean magnitude of frontally lit faces, in OpenCV's packed layout for real images.
    auxiliary: StoredStatistic
    # The auxiliary magnitude's share of the result.
    share: float = Field(default=0.5, ge=0, le=1)

    def apply(self, face: Image) -> Floats:
        equalised = cv2.equalizeHist(face).astype(np.float32)
        spectrum = cv2.dft(equalised, flags=cv2.DFT_SCALE)
        # A real gain keeps the phase, with no angle to compute.
        gain = self.auxiliary.values / _magnitude(spectrum)
        auxiliary_face = cv2.idft(cv2.mulSpectrums(spectrum, gain, 0), flags=cv2.DFT_REAL_OUTPUT)
        mended = cv2.addWeighted(equalised, 1 - self.share, auxiliary_face, self.share, 0)
        return np.asarray(mended, np.float32)

    def flattened(self, exponent: float, share: float) -> "Scfa":
        """Raise the auxiliary magnitude to a power, keeping its energy and the mean grey level.

        Below 1, this moves weight from the low frequencies, where shadow lies, to the detail.
        """
        plain = self.auxiliary.values.ravel()
        flat = plain**exponent
        flat *= np.linalg.norm(plain[1:]) / np.linalg.norm(flat[1:])
        flat[0] = plain[0]
        return Scfa(auxiliary=Statistic.of(flat.reshape(self.auxiliary.values.shape)), share=share)


def _magnitude(spectrum: Image) -> Floats:
    power: Image = cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True)
    return np.asarray(np.sqrt(np.abs(power) + _POWER_FLOOR), np.float32)


def learn_scfa(frontal_faces: Sequence[Image]) -> Scfa:
    """Learn from the frontally lit grey crops of many people."""
    spectra = (
        cv2.dft(cv2.equalizeHist(face).astype(np.float32), flags=cv2.DFT_SCALE)
        for face in frontal_faces
    )
    auxiliary = np.mean([_magnitude(spectrum) for spectrum in spectra], axis=0)
    # Half of the packed cells are imaginary parts. They hold only the floor, and must be zero.
    impulse = np.zeros(auxiliary.shape, np.float32)
    impulse[0, 0] = 1
    return Scfa(auxiliary=Statistic.of(auxiliary * cv2.dft(impulse).round()))
