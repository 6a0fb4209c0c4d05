"""Markdown tables from rows of results."""

SKEWED = 1.25  # a mean this far above the median is shown beside it
ENOUGH_FOR_P99 = 100


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def pivot(corner, rows, down, across, cell):
    """`down`, `across` and `cell` each make a text of a row."""
    cells = {(down(row), across(row)): cell(row) for row in rows}
    lines, columns = (dict.fromkeys(map(label, rows)) for label in (down, across))
    return table([corner, *columns], [[a, *(cells.get((a, b), "") for b in columns)] for a in lines])


def where(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


def distinct(rows, key):
    return list(dict.fromkeys(row[key] for row in rows))


def number(value):
    return f"{value:,.{2 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f}"


def times(ratio):
    return f"{ratio:,.{2 if ratio < 3 else 1 if ratio < 100 else 0}f}x"


def timing(row):
    """The median; and where slow calls pull the mean away from it, the mean and the 99th percentile."""
    median, mean = row["median_ms"], row["mean_ms"]
    if mean < SKEWED * median:
        return number(median)
    tail = f", {number(row['p99_ms'])}" if row["samples"] >= ENOUGH_FOR_P99 else ""
    return f"{number(median)} ({number(mean)}{tail})"


def size_of(row):
    return f"{row['size']:,}"
