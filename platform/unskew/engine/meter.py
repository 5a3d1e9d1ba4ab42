"""A running job's figures, as Prometheus gauges. Ray exports each as `ray_unskew_NAME`, from the driver's node."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from unskew.background import every

PUBLISH_SECONDS = 2
GAUGES = {
    "images_per_second": "Images encoded in a second, over the last minute",
    "items_encoded": "Items that this run has encoded; `of` is images or texts",
    "items_waiting": "Items still to be encoded",
    "cache_hits": "Items that the cache held when the run began",
    "items_rejected": "Images that cannot be used",
    "training_step": "The step that the driver's training run has reached",
    "trials": "A sweep's trials; `of` is waiting, running, done or failed",
    "best_objective": "The value closest to the ideal among the trials that meet the rules; `of` is the figure",
}


class Meter(dict[tuple[str, str], float]):
    """Holds the latest values, by the gauge's name and its label `of`."""

    def set(self, gauge: str, value: float, of: str = "") -> None:
        self[gauge, of] = value

    @contextmanager
    def published(self, run: str) -> Iterator[None]:
        """Hands the values to Ray during the block, again and again, since Ray forgets a gauge once it is exported."""
        from ray.util.metrics import Gauge

        gauges = {name: Gauge(f"unskew_{name}", about, ("run", "of")) for name, about in GAUGES.items()}
        last_minute = deque([(time.monotonic(), 0.0)], maxlen=1 + 60 // PUBLISH_SECONDS)

        def publish() -> None:
            now = time.monotonic()
            encoded = self.get(("items_encoded", "images"), 0)
            last_minute.append((now, encoded))
            start, encoded_at_start = last_minute[0]
            self.set("images_per_second", (encoded - encoded_at_start) / (now - start))
            for (name, of), value in self.copy().items():
                gauges[name].set(value, {"run": run, "of": of})

        with every(PUBLISH_SECONDS, publish):
            yield
