"""Choose the columns to load from a preview of a table's first rows."""

from zoo.config.reading import ReadOptions
from zoo.errors import InputError
from zoo.io.inference.column_roles import is_item_header, is_value_header, may_be_time_part
from zoo.io.loading.unpivot import has_period_columns
from zoo.io.parsing.cells import estimate_match_fraction
from zoo.io.parsing.patterns import DATE, TIME_OF_DAY
from zoo.io.records import parse_records
from zoo.io.table import Table

_MIN_PREVIEW_ROWS = 1000


def select_required_columns(preview: Table, options: ReadOptions) -> list[str]:
    """Return the columns of `preview` that the reader can need under `options`.

    These are all columns, unless the options or the headers restrict a long table's id and value to a few
    candidates, regardless of the later rows.
    """
    names = list(preview.cells)
    id_columns = list(options.id) or list(filter(is_item_header, names))
    value_columns = list(options.value) or ([] if options.count else list(filter(is_value_header, names)))
    if not id_columns or not (value_columns or options.count) or has_period_columns(preview, options):
        return names
    time_columns = (
        [options.time]
        if options.time
        else [name for name in names if estimate_match_fraction(preview.cells[name], DATE) > 0]
    )
    if not (options.time and options.id and (options.value or options.count)):
        if len(preview.cells) < _MIN_PREVIEW_ROWS:
            return names
        try:
            records = parse_records(preview, options)
        except InputError:
            return names
        inferred = {*records.options.id, *records.options.value}
        if records.ids is None or not inferred.issubset(preview.resolve_columns(id_columns + value_columns)):
            return names
        if not options.id and len(records.ids.cat.categories) == 1:
            return names
        time_columns.append(str(records.options.time))
    time_part_columns = [
        name
        for name in names
        if may_be_time_part(name) or estimate_match_fraction(preview.cells[name], TIME_OF_DAY) > 0.5
    ]
    requested = preview.resolve_columns(
        [*time_columns, *id_columns, *value_columns, *options.static, *options.past, *options.future]
    )
    return [name for name in names if name in requested or name in time_part_columns]
