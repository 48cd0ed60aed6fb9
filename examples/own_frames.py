"""Your own frames in, events out: python own_frames.py MODEL CLIP"""

import sys

import cv2

import edgeface

model = edgeface.Model.open(sys.argv[1])
capture = cv2.VideoCapture(sys.argv[2])
with edgeface.Pipeline(model, camera="door") as pipeline:
    while (bgr := capture.read()[1]) is not None:
        seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        for event in pipeline.process(bgr, seconds):
            if event.type == "identified":
                print(f"{event.face.name} is here")
    for event in pipeline.flush():
        print(event.to_json())
