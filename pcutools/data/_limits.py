"""How large a file may be."""

MAX_BYTES = 512 * 2**20
MAX_MEMBERS = 10_000
MAX_COLUMNS = 10_000
MAX_VARIABLES = 500  # in a file that goes straight into a fit
MAX_CELLS = 100_000_000
MAX_SHEET_CELLS = 20_000_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a ``count`` of ``what`` that is above its limit."""
    if count > limit:
        raise ValueError(
            f"too large: the limit is {limit:,} {what}, and this has at least {count:,}. Export "
            "less of it, or load it yourself and pass the array or DataFrame."
        )
