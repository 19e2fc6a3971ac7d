"""Progress bars for terminals and log files."""

import logging
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

log = logging.getLogger(__name__)


def create_progress_bar(title: str, total: int, unit: str, initial: int = 0) -> tqdm[Any]:
    """Return a bar from `initial` to `total`, shown if the `checkthat` logger is at level INFO."""
    from tqdm import tqdm

    is_terminal = sys.stderr.isatty()
    return tqdm(
        desc=title,
        total=total,
        unit=unit,
        initial=initial,
        leave=False,
        smoothing=0.05,
        delay=1 if is_terminal else 15,
        mininterval=0.2 if is_terminal else 30,
        maxinterval=60,
        disable=not log.isEnabledFor(logging.INFO),
    )
