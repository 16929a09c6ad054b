"""Fields for the options of an api function, made from its signature."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from nicegui import ui

from nidor import api
from nidor.studio.jobs import spelled


class Form:
    """`values` has what is filled in, as the function takes it."""

    def __init__(self, function: Callable[..., object], values: Mapping[str, Any]) -> None:
        self.parameters = {each.name: each for each in api.parameters(function)}
        self.values, self.fields = dict(values), dict[str, ui.select | ui.number | ui.input]()

    def add(self, names: Iterable[str], choices: Mapping[str, Sequence[str]] | None = None) -> None:
        """A field for each name that has none yet. With `choices`, it offers only those."""
        with ui.element("div").classes("form"), api.options_spelled_by(spelled):
            for name in names:
                if name in self.parameters and name not in self.fields:
                    self._add(self.parameters[name], (choices or {}).get(name))

    def _add(self, parameter: api.Parameter, choices: Sequence[str] | None) -> None:
        name, kind, value = parameter.name, parameter.type, self.values.get(parameter.name)
        label, is_list = spelled(api.Option(name)).strip("“”"), kind == Sequence[str]
        field: ui.select | ui.number | ui.input
        if choices or kind is bool or get_origin(kind) is Literal:
            words = [*(choices or get_args(kind))]
            options = {True: "yes", False: "no"} if kind is bool else {w: w for w in words}
            value = [v for v in value or () if v in options] if is_list else value
            field = ui.select(options, label=label, multiple=is_list, clearable=True)
            field.value = value if is_list or value in options else None
        elif kind in (int, float):
            field = ui.number(label, value=value)
        else:
            field = ui.input(label, value=", ".join(value or ()) if is_list else value or "")
        placeholder = parameter.help.placeholder
        units = {"SECONDS": "s", "HZ": "Hz"}
        field.props.update({"hint": str(parameter.help), "suffix": units.get(placeholder or "")})

        def read() -> None:
            given = field.value
            if isinstance(given, str):
                items = [item.strip() for item in given.split(",") if item.strip()]
                given = items if is_list else given.strip()
            self.values[name] = int(given) if kind is int and given is not None else given
            if given in (None, "", []):
                del self.values[name]

        if value is not None:
            read()  # It may be no longer among the choices.
        self.fields[name] = field.on_value_change(read)
