"""Help pages that name no Python type, such as `<bool>`, beside a flag or an argument."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup


class PlainCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _untyped(super().get_params(ctx))


class PlainGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _untyped(super().get_params(ctx))


def _untyped(params: list[Any]) -> list[Any]:
    bare: list[Any] = [p for p in params if isinstance(p, TyperArgument) or p.is_flag]
    for param in bare:
        param.display_type_rich = lambda ctx: None
    return params
