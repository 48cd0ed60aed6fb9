"""Follow a device with pyzmq alone: python subscribe_pyzmq.py [ADDRESS [KEY_FILE]]"""

import json
import sys
from pathlib import Path

import zmq

with zmq.Context() as context, context.socket(zmq.SUB) as socket:
    if len(sys.argv) > 2:
        key = json.loads(Path(sys.argv[2]).read_text())
        socket.curve_serverkey = key["device_public"].encode()
        socket.curve_publickey = key["public"].encode()
        socket.curve_secretkey = key["secret"].encode()
    socket.subscribe("edgeface/")
    socket.connect(sys.argv[1] if sys.argv[1:] else "tcp://127.0.0.1:5556")
    while True:
        topic, body = socket.recv_multipart()
        event = json.loads(body)
        if event["type"] == "identified":
            print(f"{event['face']['name']} is at {event['camera']}", flush=True)
        elif event["type"] == "stranger":
            print(f"a stranger is at {event['camera']}", flush=True)
