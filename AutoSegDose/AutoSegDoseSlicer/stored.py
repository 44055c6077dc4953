"""Results that are kept on a node, and so are saved with the scene."""

import json
from typing import Any

from .frames import Node

RECORD = "AutoSegDose.Record"


def keep(node: Node, record: dict[str, Any] | None, key: str = RECORD) -> None:
    node.SetAttribute(key, record and json.dumps(record))


def kept(node: Node | None, key: str = RECORD) -> dict[str, Any] | None:
    return json.loads(text) if node and (text := node.GetAttribute(key)) else None
