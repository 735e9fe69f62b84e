"""The file of `plan --out`. Its plan can be read, but only its ticket is carried out."""

import json
from pathlib import Path

from hotseat.diagnostics import InvalidInput, Location
from hotseat.engine.client.protocol import Offer
from hotseat.engine.files import write_private

FORMAT = 1


def save_plan(offer: Offer, file: Path) -> None:
    document = {"hotseat_plan": FORMAT, **offer.plan, "ticket": offer.ticket}
    write_private(file, json.dumps(document, indent=1) + "\n")


def ticket_in(file: Path) -> str:
    try:
        document = json.loads(file.read_bytes())
        if document["hotseat_plan"] == FORMAT:
            return str(document["ticket"])
        cause = "another version of hotseat saved it"
    except OSError as error:
        cause = error.strerror or str(error)
    except (ValueError, LookupError, TypeError, RecursionError):
        cause = "it is not a file that `hotseat plan --out` wrote"
    raise InvalidInput.because(f"cannot use this plan: {cause}", Location(str(file)))
