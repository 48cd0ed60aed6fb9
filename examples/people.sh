#!/bin/sh
# Run this beside photos/ (a folder or a file for each person), visitor.jpg, and probes/ (other
# photos, laid out like photos/).
set -e

edgeface train photos -m site.onnx
edgeface enroll "Ada Visitor" visitor.jpg --save photos -m site.onnx
edgeface identify visitor.jpg -m site.onnx --json
edgeface inspect visitor.jpg -m site.onnx --out stages.png
edgeface forget "Ada Visitor" -m site.onnx
edgeface evaluate probes -m site.onnx --plot scores.png
