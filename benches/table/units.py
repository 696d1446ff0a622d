"""Numbers as the pages show them."""

from decimal import Decimal

UNITS = {
    "_ns": [(1e9, " s"), (1e6, " ms"), (1e3, " µs"), (1, " ns")],
    "_per_s": [(1e6, "M/s"), (1e3, "k/s"), (1, "/s")],
    "_bytes": [(1e6, " MB"), (1e3, " kB"), (1, " bytes")],
    "_share": [(0.01, "%")],
}


def number_text(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{Decimal(f'{value:.3g}'):,f}"


def figure_text(key: str, value: float) -> str:
    for ending, units in UNITS.items():
        if key.endswith(ending):
            rounded = abs(float(f"{value:.3g}"))
            factor, unit = next((it for it in units if rounded >= it[0]), units[-1])
            return number_text(value / factor) + unit
    return f"{value:,.0f}"


def size_text(size: int) -> str:
    return f"{size >> 20} MiB" if size % (1 << 20) == 0 else figure_text("_bytes", size)
