"""Follow devices with the typed subscriber: python subscribe.py [ADDRESS...]"""

import sys

from edgeface.events import Gap, Identified, Silent, Stranger, Subscriber

with Subscriber(sys.argv[1:]) as devices:
    for message in devices:
        match message:
            case Identified():
                print(f"{message.face.name} is at {message.camera}", flush=True)
            case Stranger():
                print(f"a stranger is at {message.camera}", flush=True)
            case Gap():
                print(f"{message.missed} events from {message.camera} were lost", flush=True)
            case Silent():
                print(f"{message.address} is gone: {message.reason}", flush=True)
