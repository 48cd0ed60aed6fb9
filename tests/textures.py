"""Made-up people for the paper's mathematics: each is a texture, under a light from one side."""

import cv2
import numpy as np

from tools.support.compensations import LitFace

AZIMUTHS_DEG = (-70, -45, -20, -5, 0, 5, 20, 45, 70)


def texture(person, azimuth_deg=0, take=0):
    grain = np.random.default_rng(person).normal(size=(120, 100))
    skin = 110 + 160 * cv2.GaussianBlur(grain, (0, 0), 1.5)
    light = 1 + azimuth_deg / 85 * np.tanh(np.linspace(-2, 2, 100))
    noise = np.random.default_rng([person, azimuth_deg + 180, take]).normal(0, 2, skin.shape)
    return np.clip(skin * light + noise, 0, 255).astype(np.uint8)


def lit_textures(people):
    return [LitFace(str(p), texture(p, a), a, 0) for p in people for a in AZIMUTHS_DEG]
