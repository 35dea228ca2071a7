"""How commands end: one JSON object or a few plain lines, and an exit code."""

import json
import re
import sys
from typing import Any, NoReturn

from stratus.tools.errors import StratusError


def json_wanted() -> bool:
    """From the raw arguments, because an error can come before they are parsed."""
    return bool(re.search(r"(^|\0)(-o[\0=]?|--output[\0=])json(\0|$)", "\0".join(sys.argv[1:])))


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2))


def say(progress: str) -> None:
    from stratus.views.text import printable

    print(printable(progress), file=sys.stderr)


def fail(error: StratusError) -> NoReturn:
    from stratus.tools.redact import redact_text
    from stratus.views.text import printable

    message, remedy = redact_text(error.message), redact_text(error.remedy)
    if json_wanted():
        print_json({"outcome": "error", "summary": message, "advice": remedy})
    print(printable(f"Error: {message}\n{remedy}".strip()), file=sys.stderr)
    raise SystemExit(2)
