"""edgeface watch"""

import contextlib
import sys

from edgeface.cli.options import Addresses, AsJson, SubscriberKeys


def watch(
    addresses: Addresses = None, as_json: AsJson = False, keys: SubscriberKeys = None
) -> None:
    """Print the events of one or more devices."""
    from edgeface.events import Event, Subscriber
    from edgeface.events.text import Narrator

    narrate = Narrator()
    with contextlib.suppress(KeyboardInterrupt), Subscriber(addresses or (), keys=keys) as devices:
        print(f"Watching {', '.join(devices.addresses)}. Ctrl-C stops.", file=sys.stderr)
        for message in devices:
            is_event = isinstance(message, Event)
            if as_json and isinstance(message, Event):
                print(message.to_json(), flush=True)
            elif line := narrate(message):
                print(line, file=sys.stdout if is_event else sys.stderr, flush=True)
