"""Write docs/events.schema.json again from the event types: python -m tools.event_schema"""

import json
from pathlib import Path

from edgeface.events import event_schema

SCHEMA_FILE = Path(__file__).parents[1] / "docs" / "events.schema.json"

if __name__ == "__main__":
    SCHEMA_FILE.write_text(json.dumps(event_schema(), indent=2) + "\n")
