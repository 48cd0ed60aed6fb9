"""Where a face lies in the built-in encoders' crop, in pixels."""

WIDTH, HEIGHT = 100, 120
MIDDLE_X = 49.5
# Each eye's distance from the middle. The crop then runs from the forehead to the chin.
EYE_X = 22
EYE_Y, NOSE_Y, MOUTH_Y = 42, 66, 90
# Training patches reach this far beyond the crop, so that warps find pixels there.
MARGIN = 10
MID_GREY = 128
# The sets that faces come from, as faces.npz numbers them.
LFW, YALE, PIE = range(3)
# How many of an embedding's numbers describe the light. Chosen on the validation protocols.
CONDITION_DIMENSIONS = 8
