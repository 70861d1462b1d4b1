"""Renders stored results as Markdown. A missing result is a dash, and so is any mean that depends on it.

Each `render_` function takes a `Table` and the frame of its stored results, and yields Markdown tables.
"""

from itertools import groupby
from math import isnan, nan
from statistics import fmean, geometric_mean

from benchmarks.accuracy.table import count_parts

MISSING = "–"
BASELINE = "seasonal-naive"


class RowResults:
    """The `results` of a `row` under one set of option `overrides`."""

    def __init__(self, row, overrides, results):
        self.row, self.label = row, f"`{row.name}`" + f" ({overrides})" * bool(overrides)
        self.results = results.assign(seconds=results["fit_seconds"] + results["predict_seconds"])

    def select_runs(self, task):
        """Return the results of the runs on `task`."""
        return self.results[(self.results["data"] == task.data) & (self.results["horizon"] == task.horizon)]

    def compute_mean(self, task, column):
        """Return the mean of `column` over the runs on `task`, or NaN if there are none."""
        runs = self.select_runs(task)
        return runs[column].mean() if len(runs) and column in runs else nan

    def format_means(self, task, format_specs):
        """Format the means on `task` of the columns in `format_specs`, separated by slashes."""
        return " / ".join(format_number(self.compute_mean(task, column), spec) for column, spec in format_specs.items())

    def format_mse(self, task, seed_count=1):
        """Format the MSE on `task` with its standard deviation, noting any shortfall from `seed_count` runs."""
        errors = self.select_runs(task)["mse"]
        deviation = f" ± {errors.std():.4f}" if len(errors) > 1 else ""
        return (
            format_number(self.compute_mean(task, "mse"), ".4f")
            + deviation
            + _format_progress(len(errors), seed_count, "seeds")
        )


def group_results(table, results):
    """Yield the `results` of each row of `table`, once for each set of overrides."""
    for row in table.rows:
        runs = results[results["row"] == row.name]
        for overrides in sorted(set(runs["changes"])) or [""] * (not row.on_request):
            yield RowResults(row, overrides, runs[runs["changes"] == overrides])


def select_visible_tasks(table, results):
    """Return the default tasks of `table`, and those on request that have `results`."""
    stored = set(zip(results["data"], results["horizon"], strict=True))
    return [task for task in table.tasks if not task.on_request or (task.data, task.horizon) in stored]


def format_number(value, format_spec=".3f"):
    """Format `value` by `format_spec`, or NaN as a dash."""
    return MISSING if isnan(value) else format(value, format_spec)


def format_table(header, body):
    """Return a Markdown table of the cells of `header` and the rows of `body`."""
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *body))


def _format_progress(completed_count, expected_count, unit):
    return f" ({completed_count} of {expected_count} {unit})" if 0 < completed_count < expected_count else ""


def _group_by_dataset(tasks):
    return {data: list(group) for data, group in groupby(tasks, lambda task: task.data)}


def render_means(references, table, results):
    """Mean MSE over horizons, above `references`, which maps a label to an MSE by dataset."""
    tasks_by_dataset, entries = _group_by_dataset(table.tasks), list(group_results(table, results))

    def build_body(column, format_cell):
        return [
            [
                entry.label,
                *(
                    format_cell([entry.compute_mean(task, column) for task in tasks])
                    for tasks in tasks_by_dataset.values()
                ),
            ]
            for entry in entries
        ]

    reference_rows = [
        [name, *(format_number(row[data]) for data in tasks_by_dataset)] for name, row in references.items()
    ]
    yield format_table(
        ["Mean MSE", *tasks_by_dataset],
        [*build_body("mse", lambda errors: format_number(fmean(errors))), *reference_rows],
    )
    yield format_table(
        ["MSE by horizon", *tasks_by_dataset], build_body("mse", lambda errors: " / ".join(map(format_number, errors)))
    )
    counts = (
        [
            entry.label,
            *(" / ".join(str(len(entry.select_runs(task))) for task in tasks) for tasks in tasks_by_dataset.values()),
        ]
        for entry in entries
    )
    yield format_table(["Seeds", *tasks_by_dataset], counts)
    yield format_table(
        ["Seconds", *tasks_by_dataset],
        build_body("seconds", lambda times: " / ".join(format_number(time, ".0f") for time in times)),
    )


def render_published_comparison(published_means, table, results):
    """MSE beside the published MSE. `published_means` has the means over horizons, by dataset."""

    def format_comparison(mse, published_mse):
        return [format_number(published_mse), format_number(mse / published_mse - 1, "+.1%")]

    body, details = [], {"mae": ".3f", "lookback": ".0f", "parameters": ",.0f", "seconds": ".0f"}
    for entry in group_results(table, results):
        for data, tasks in _group_by_dataset(select_visible_tasks(table, results)).items():
            for task in tasks:
                published = entry.row.spec.published.get((data, task.horizon))
                errors = [
                    entry.format_mse(task),
                    *format_comparison(entry.compute_mean(task, "mse"), published.mse if published else nan),
                ]
                detail_cells = [
                    format_number(entry.compute_mean(task, column), format_spec)
                    for column, format_spec in details.items()
                ]
                body.append([entry.label, f"{data}, {task.horizon}", *errors, *detail_cells])
            if data in published_means:
                mean = fmean(entry.compute_mean(task, "mse") for task in tasks)
                errors = [format_number(mean, ".4f"), *format_comparison(mean, published_means[data])]
                body.append([entry.label, f"{data}, mean", *errors, *[""] * len(details)])
    yield format_table(
        ["", "Data, horizon", "MSE", "Published", "Gap", "MAE", "Look-back", "Parameters", "Seconds"], body
    )


def render_by_task(table, results):
    """MSE and cost, with a column per task."""
    names, entries = [f"{task.data}, {task.horizon}" for task in table.tasks], list(group_results(table, results))

    def format_cost(entry, task):
        return entry.format_means(task, {"parameters": ",.0f", "seconds": ".0f"})

    for title, format_cell in {
        "MSE": lambda entry, task: entry.format_mse(task, table.seed_count),
        "Parameters / seconds": format_cost,
    }.items():
        yield format_table(
            [title, *names], ([entry.label, *(format_cell(entry, task) for task in table.tasks)] for entry in entries)
        )


def render_demand(table, results):
    """Errors of days and totals. The ratio to the baseline is a geometric mean over the default tasks."""
    tasks, entries = select_visible_tasks(table, results), list(group_results(table, results))
    baseline = next(entry for entry in entries if entry.row.name == BASELINE)

    def compute_ratio(entry, column):
        ratios = [
            entry.compute_mean(task, column) / baseline.compute_mean(task, column)
            for task in tasks
            if not task.on_request
        ]
        return nan if any(map(isnan, ratios)) else geometric_mean(ratios)

    def build_summary_row(entry):
        maes = (entry.format_means(task, {"mae": ".3f", "total_mae": ".1f"}) for task in tasks)
        return [
            entry.label,
            *maes,
            " / ".join(format_number(compute_ratio(entry, column)) for column in ("mae", "total_mae")),
        ]

    yield format_table(
        ["MAE, daily / totals", *(task.data for task in tasks), "Ratio"], map(build_summary_row, entries)
    )
    format_specs = {
        "mae": ".3f",
        "rmse": ".2f",
        "r2": ".3f",
        "total_mae": ".1f",
        "total_rmse": ".1f",
        "total_r2": ".3f",
    }
    format_specs |= {"seconds": ".1f"}
    for task in tasks:
        body = (
            [
                entry.label,
                *(
                    format_number(entry.compute_mean(task, name), format_spec)
                    for name, format_spec in format_specs.items()
                ),
            ]
            for entry in entries
        )
        yield format_table([task.data, "MAE", "RMSE", "R²", "Totals' MAE", "RMSE", "R²", "Seconds"], body)


def render_coverage(table, results):
    """Coverage of the 80 % intervals of days and totals."""

    def format_cell(entry, task):
        shares = (
            format_number(entry.compute_mean(task, column), ".1%") for column in ("coverage80", "total_coverage80")
        )
        expected_count = count_parts(entry.row, task)
        return (
            " / ".join(shares) + _format_progress(entry.select_runs(task)["part"].nunique(), expected_count, "parts")
            if expected_count
            else ""
        )

    body = (
        [entry.label, *(format_cell(entry, task) for task in table.tasks)] for entry in group_results(table, results)
    )
    yield format_table(["Days / totals", *(task.data for task in table.tasks)], body)
