"""`hotseat doctor`: what will and will not work on a cloud, before a stack finds out."""

from dataclasses import asdict
from itertools import groupby

from hotseat.cli.options import cloud_option, command
from hotseat.cli.render.screen import Screen, Status, plain, styled
from hotseat.clouds.checkup import Verdict
from hotseat.engine.client.protocol import Client

_COLOURS = {
    Verdict.OK: "green",
    Verdict.ASSUMED: "cyan",
    Verdict.LIMITED: "yellow",
    Verdict.BROKEN: "red",
}
_WIDTH = max(map(len, Verdict))


@command()
@cloud_option
def doctor(screen: Screen, client: Client, cloud_name: str | None) -> None:
    """Check a cloud, its credentials and what plans assume.

    It changes nothing, and exits with 1 if something is broken.

    \b
      hotseat doctor --cloud production
    """
    name, found = cloud_name or client.clouds.default(), client.clouds.examine(cloud_name)
    is_broken = any(one.verdict is Verdict.BROKEN for one in found)
    screen.status = Status.FAILED if is_broken else Status.DONE

    def render() -> None:
        for number, (topic, observations) in enumerate(groupby(found, lambda one: one.topic)):
            screen.write(*[""][:number], styled(topic[0].upper() + topic[1:], bold=True))
            for one in observations:
                verdict = styled(one.verdict.ljust(_WIDTH), _COLOURS[one.verdict])
                screen.write(f"  {verdict}  {plain(one.subject)}: {plain(one.finding)}")
                if one.remedy:
                    screen.write(f"  {'':{_WIDTH}}  {styled(f'→ {one.remedy}', dim=True)}")

    screen.answer({"cloud": name, "observations": list(map(asdict, found))}, render)
