"""`hotseat completion`."""

import click
from click.shell_completion import get_completion_class

from hotseat.cli.options import home_command
from hotseat.cli.render.screen import Screen
from hotseat.engine.workspace import Workspace


@home_command(warns=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(screen: Screen, workspace: Workspace, shell: str) -> None:
    """Print the script with which a shell completes commands.

    It also completes flags, stacks, addresses, outputs and the embedded cloud's hosts.

    \b
      hotseat completion bash > ~/.local/share/bash-completion/completions/hotseat
      hotseat completion zsh > ~/.hotseat.zsh       # and source it in ~/.zshrc, after compinit
      hotseat completion fish > ~/.config/fish/completions/hotseat.fish
    """
    completer, root = get_completion_class(shell), click.get_current_context().find_root()
    assert completer is not None
    script = completer(root.command, {}, "hotseat", "_HOTSEAT_COMPLETE").source()
    screen.answer({"shell": shell, "script": script}, lambda: screen.write_exactly(script.rstrip()))
