"""Which of a source's columns each column of a schema is, for a new table or a model's."""

from collections.abc import Sequence
from typing import NamedTuple

from comoment.errors import InputError
from comoment.plurals import counted
from comoment.sources.tables.names import NameIndex, listing, quoted, unique_names
from comoment.sources.tables.options import ReadOptions
from comoment.sources.tables.roles import Conventions
from comoment.sources.tables.schema import CLOCK, SET_BY_ROLE, Column, Fitted, Role, Schema
from comoment.sources.tables.source import Source
from comoment.sources.tables.survey import Survey


class Binding(NamedTuple):
    schema: Schema
    positions: list[int]
    notices: list[str]


def infer(source: Source, survey: Survey, options: ReadOptions) -> Binding:
    decimal = options.decimal_mark or survey.decimal()
    found = survey.columns(Conventions(decimal, options.missing, options.date_order))
    positions = [
        at for at, column in enumerate(found) if column.name or column.reason != "is empty"
    ]
    if not positions:
        raise InputError(f"{source.label} has no values, only missing marks.")
    header = [source.header[at] for at in positions]
    names = unique_names(header)
    columns = [found[at] for at in positions]
    notices, repeats = [], []
    for i, (given, name) in enumerate(zip(header, names, strict=True)):
        if given != name:
            columns[i] = columns[i]._replace(name=name)
            repeats += [name] if given else []
    if n_empty := len(found) - len(positions):
        notices.append(f"Skipped {counted(n_empty, 'empty column')} with no name.")
    if repeats:
        notices.append(f"Columns that repeat an earlier name are called {listing(repeats)}.")
    index = NameIndex(names)
    for name, role in options.roles.items():
        at = index.find(name, "--role")
        columns[at] = _with_role(columns[at], role, options)
    notices += [
        f"Column {column.name!r} {column.reason}."
        for column in columns
        if column.reason not in ("", SET_BY_ROLE)
        and (column.role == "date" or (column.role == "number" and column.unit == CLOCK))
    ]
    binding = Binding(Schema(tuple(columns), tuple(options.missing), decimal), positions, notices)
    return _check_marks(binding, source, survey, options)


def match(source: Source, survey: Survey, options: ReadOptions, fitted: Fitted) -> Binding:
    """The model's columns keep their names and roles. Any others are there to be carried along."""
    stored, features = fitted.schema, fitted.features
    positions, notices = list(range(len(source.header))), []
    if any(source.header):
        names = unique_names(source.header)
    else:
        names = _names_by_position(source, stored, features)
        notices.append(f"The columns have no names, and are taken to be {listing(names)}.")
    index = NameIndex(names)
    columns = [Column(name, "text", "category", "is not in the model") for name in names]
    exact = set(names)
    for column in stored.columns:
        at = index.get(column.name)
        # Of two names that differ only in case, each belongs to its own column.
        if at is not None and (column.name in exact or names[at] not in stored.index):
            order = options.date_order or column.date_order
            if order is None and column.reads_as == "date":
                order = survey.date_order(at, stored.missing)
            columns[at] = column._replace(date_order=order)
    present = {column.name for column in columns}
    if absent := [name for name in features if name not in present]:
        spare = NameIndex([column.name for column in columns if column.name not in stored.index])
        advice = spare.suggest(absent[0]) if len(absent) == 1 else None
        raise InputError(
            f"{source.label} lacks {'a column' if len(absent) == 1 else 'columns'} that the model "
            f"needs: {listing(absent, 12)}. {advice or f'It has {listing(names, 12)}.'}"
        )
    # Files for one model come from several programs, so the file's own evidence comes first.
    decimal = options.decimal_mark or survey.decimal()
    if decimal is None and (stored.decimal == "." or source.separator not in (",", None)):
        decimal = stored.decimal
    missing = tuple(dict.fromkeys([*stored.missing, *options.missing]))
    binding = Binding(Schema(tuple(columns), missing, decimal), positions, notices)
    return _check_marks(binding, source, survey, options)


def _check_marks(binding: Binding, source: Source, survey: Survey, options: ReadOptions) -> Binding:
    """Files with semicolons mostly come from where 1.234 is more than a thousand."""
    schema = binding.schema
    if schema.decimal == "," and not options.decimal_mark:
        binding.notices.append("Commas in numbers are read as decimal marks.")
    if schema.decimal is None and source.separator == ";":
        placed = zip(binding.positions, schema.columns, strict=True)
        numbers = {at: column.name for at, column in placed if column.role == "number"}
        if found := survey.first_match(r"^\W*[1-9][0-9]{0,2}\.[0-9]{3}\W*$", numbers):
            at, index, cell = found
            raise InputError(
                f"column {numbers[at]!r}, row {survey.rows.number(index):,}: {quoted(cell)} has a "
                'point, which could mark decimals or thousands. Pass --decimal "." or '
                '--thousands ".".'
            )
    return binding


def _with_role(column: Column, role: Role, options: ReadOptions) -> Column:
    column = column._replace(role=role, reason=SET_BY_ROLE)
    if role == "number" or role == "category" or role == "date":
        return column._replace(reads_as=role, date_order=column.date_order or options.date_order)
    return column


def _names_by_position(source: Source, stored: Schema, features: Sequence[str]) -> list[str]:
    needed = set(features)
    for names in (stored.names, [name for name in stored.names if name in needed]):
        if len(names) == len(source.header):
            return names
    raise InputError(
        f"{source.label} has {counted(len(source.header), 'column')} and no names. Give it a "
        f"header, or all {len(stored.names):,} columns of the fitted table, or just the model's "
        f"{len(needed):,}, in the same order."
    )
